//! Validators that all schemas of a spec share.
//!
//! Where schemas refer to each other, nearly every one reaches all the others. A validator for
//! each that included what it reaches would take memory in the square of the spec's size. So each
//! schema is compiled by itself, when a value first gets there, and a `$ref` inside a property or
//! an item becomes a link to another validator.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::{Node, NodeIdentity};
use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};

use super::Side;
use super::convert::{self, LINK};
use crate::check::schema::{BrokenRules, Instance, Instances, Validator, options, validator_with};
use crate::lock;
use crate::spec::Version;
use crate::spec::files::Files;
use crate::spec::text::NodeId;

/// Schemas up to this many bytes that read the same, such as `{"type":"string"}`, share a validator.
const MAX_SHARED_BYTES: usize = 512;

thread_local! {
    /// What links have answered during one validation, by the addresses of schema and value.
    /// Without it, alternatives that refer to themselves would take exponential time.
    static ANSWERS: RefCell<HashMap<(usize, NodeIdentity), bool>> = RefCell::default();
}

/// The compiled schemas of one spec.
#[derive(Default)]
pub(in crate::spec) struct Validators {
    by_place: Mutex<HashMap<(NodeId, Side), Arc<Compiled>>>,
    by_text: Mutex<HashMap<String, Arc<Validator>>>,
}

impl fmt::Debug for Validators {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validators").finish_non_exhaustive()
    }
}

/// One schema, which is compiled at its first use. Its spec's [`Validators`] own it.
pub(super) struct Compiled {
    files: Weak<Files>,
    id: NodeId,
    version: Version,
    side: Side,
    built: OnceLock<Result<Built, String>>,
}

struct Built {
    validator: Arc<Validator>,
    links: Arc<[Weak<Compiled>]>,
}

impl Compiled {
    pub fn of(files: &Arc<Files>, id: NodeId, version: Version, side: Side) -> Arc<Self> {
        let new = || {
            Arc::new(Self {
                files: Arc::downgrade(files),
                id,
                version,
                side,
                built: OnceLock::new(),
            })
        };
        let mut known = lock(&files.validators.by_place);
        Arc::clone(known.entry((id, side)).or_insert_with(new))
    }

    fn built(&self) -> &Result<Built, String> {
        self.built.get_or_init(|| {
            let files = self.files.upgrade().ok_or("its spec is closed")?;
            let node = files.node(self.id);
            self.build(&files).map_err(|error| {
                let (file, pointer) = (files.shown(self.id.file), node.pointer());
                format!("the schema at {file}#{pointer} cannot be used, as {error}")
            })
        })
    }

    fn build(&self, files: &Arc<Files>) -> Result<Built, String> {
        let (schema, targets) =
            convert::linked(files, files.node(self.id), self.version, self.side);
        let linked = |id| Arc::downgrade(&Self::of(files, id, self.version, self.side));
        let links: Arc<[_]> = targets.into_iter().map(linked).collect();
        let text = (links.is_empty().then(|| schema.to_string()))
            .filter(|text| text.len() <= MAX_SHARED_BYTES);
        let by_text = &files.validators.by_text;
        if let Some(validator) = text.as_ref().and_then(|it| lock(by_text).get(it).cloned()) {
            return Ok(Built { validator, links });
        }
        let all = Arc::clone(&links);
        let options = options().with_keyword(LINK, move |_, value, _| {
            let position = value.as_u64().unwrap_or_default() as usize;
            let target = all.get(position).cloned().unwrap_or_default();
            Ok(Box::new(Link { position, target }))
        });
        let validator = Arc::new(validator_with(&options, &schema)?);
        lock(by_text).extend(text.map(|text| (text, Arc::clone(&validator))));
        Ok(Built { validator, links })
    }

    /// Whether `value` fits. A schema that cannot be compiled accepts nothing.
    pub fn accepts(&self, value: Instance<'_>) -> bool {
        with_fresh_answers(|| self.fits(value))
    }

    /// The place of each rule that `value` breaks, and what is wrong there.
    pub fn problems(&self, value: Instance<'_>) -> Vec<(Location, String)> {
        let mut broken = BrokenRules::default();
        with_fresh_answers(|| {
            if !self.fits(value) {
                self.collect(value, &Location::new(), &mut broken);
            }
        });
        broken.into_list()
    }

    fn fits(&self, value: Instance<'_>) -> bool {
        let built = self.built().as_ref();
        built.is_ok_and(|built| built.validator.is_valid(value))
    }

    fn collect(&self, value: Instance<'_>, outer: &Location, broken: &mut BrokenRules) {
        let owner = format!("{:?}", self.id);
        let built = match self.built() {
            Ok(built) => built,
            Err(problem) => return broken.add(owner, || (outer.clone(), problem.clone())),
        };
        for error in built.validator.iter_errors(value) {
            let inner = error.instance_path();
            let place = || (inner.segments()).fold(outer.clone(), |path, step| path.join(step));
            let linked = || {
                let ValidationErrorKind::Custom { message, .. } = error.kind() else {
                    return None;
                };
                let (position, offset) = message.split_once(' ')?;
                let target = built.links.get(position.parse::<usize>().ok()?)?.upgrade();
                target.zip(value.find(inner.as_str(), offset.parse().ok()?))
            };
            match linked() {
                Some((target, value)) => target.collect(value, &place(), broken),
                None => broken.add_error(&owner, &error, place),
            }
        }
    }
}

/// An address means one value only for as long as that is borrowed, so answers are not kept.
fn with_fresh_answers<T>(validate: impl FnOnce() -> T) -> T {
    ANSWERS.take();
    let result = validate();
    ANSWERS.take();
    result
}

/// The keyword that hands a value on to another schema.
struct Link {
    /// Among the links of its schema. With the value's offset it is the text of its error, which
    /// `collect` replaces.
    position: usize,
    target: Weak<Compiled>,
}

impl<'i> Keyword<'i, Instances> for Link {
    fn validate(&self, value: Instance<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            let (position, offset) = (self.position, value.offset());
            Err(ValidationError::custom(format!("{position} {offset}")))
        }
    }

    fn is_valid(&self, value: Instance<'i>) -> bool {
        let fits = || self.target.upgrade().is_some_and(|it| it.fits(value));
        let Some(identity) = value.container_identity() else {
            return fits();
        };
        let key = (self.target.as_ptr().addr(), identity);
        let known = ANSWERS.with_borrow(|answers| answers.get(&key).copied());
        known.unwrap_or_else(|| {
            let answer = fits();
            ANSWERS.with_borrow_mut(|answers| answers.insert(key, answer));
            answer
        })
    }
}
