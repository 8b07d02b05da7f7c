//! The kinds of resource that an API's paths name, and the operations that create, list, read and
//! delete each. They are inferred from links, from paths and from names.

use std::collections::{HashMap, HashSet};

use super::plan::{Plan, Role, last_fixed};
use crate::spec::words::singular;
use crate::spec::{Spec, placeholders};

/// A kind of resource, such as `/repos/{}/{}/issues/{}`.
#[derive(Debug, Default)]
pub(super) struct Level {
    pub pattern: String,
    pub noun: String,
    pub parent: Option<usize>,
    /// How many parameters of the path belong to its parents.
    pub start: usize,
    /// The names of its own parameters.
    pub names: Vec<String>,
    /// An operation whose path has these parameters.
    pub example: usize,
    pub reader: Option<usize>,
    pub deleter: Option<usize>,
    pub creators: Vec<Source>,
    pub listers: Vec<Source>,
}

/// An operation whose response names resources of a level.
#[derive(Debug, Clone)]
pub(super) struct Source {
    pub plan: usize,
    /// Whether a link or the path says so, and not only a name.
    pub is_certain: bool,
    /// A link's expressions, by parameter.
    pub expressions: Vec<(String, String)>,
}

impl Level {
    /// The path of the collection: `/repos/{}/{}/issues`.
    fn collection(&self) -> &str {
        let mut rest = self.pattern.as_str();
        for _ in &self.names {
            rest = rest.rsplit_once("{}").map_or(rest, |(before, _)| before);
        }
        rest.trim_end_matches('/')
    }
}

/// Finds the levels, and tells each plan its own.
pub(super) fn infer(spec: &Spec, plans: &mut [Plan<'_>]) -> Vec<Level> {
    let mut levels = from_paths(plans);
    let collections: HashSet<String> = levels.iter().map(|it| it.collection().into()).collect();
    for (index, plan) in plans.iter_mut().enumerate() {
        let method = plan.operation.method.as_str();
        if method == "POST" && !plan.is_item && collections.contains(&plan.pattern) {
            plan.role = Role::Creates;
        }
        let Some(level) = plan.level.filter(|_| plan.is_item && plan.barred.is_none()) else {
            continue;
        };
        match method {
            "GET" => levels[level].reader.get_or_insert(index),
            "DELETE" => levels[level].deleter.get_or_insert(index),
            _ => continue,
        };
    }
    add_links(spec, plans, &mut levels);
    let mut by_noun: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, plan) in plans
        .iter()
        .enumerate()
        .filter(|(_, it)| it.barred.is_none())
    {
        by_noun.entry(&plan.noun).or_default().push(index);
    }
    for at in 0..levels.len() {
        let same_noun = by_noun.get(levels[at].noun.as_str()).into_iter().flatten();
        let searches = (0..plans.len()).filter(|it| is_search(&plans[*it], &levels[at]));
        let related: Vec<usize> = same_noun.copied().chain(searches).collect();
        for index in related {
            let plan = &plans[index];
            let is_put = plan.operation.method == "PUT" && plan.is_item && plan.level == Some(at);
            if is_put || !plan.is_item && lies_in(&levels, plan.level, levels[at].parent) {
                let source = Source {
                    plan: index,
                    is_certain: is_put || plan.pattern == levels[at].collection(),
                    expressions: Vec::new(),
                };
                add_source(&mut levels[at], plan, source, is_put);
            }
        }
        let rank = |it: &Source| {
            (
                plans[it.plan].is_item,
                !it.is_certain,
                plans[it.plan].pattern.len(),
            )
        };
        levels[at].creators.sort_by_key(rank);
        levels[at].listers.sort_by_key(rank);
    }
    levels
}

/// Whether it is like `GET /pets/search`.
fn is_search(plan: &Plan<'_>, level: &Level) -> bool {
    let collection = plan.pattern.rsplit_once('/').map(|(before, _)| before);
    plan.role == Role::Reads && plan.barred.is_none() && collection == Some(level.collection())
}

fn add_source(level: &mut Level, plan: &Plan<'_>, source: Source, is_put: bool) {
    let sources = match plan.operation.method.as_str() {
        "GET" => &mut level.listers,
        _ if is_put || plan.role == Role::Creates => &mut level.creators,
        _ => return,
    };
    if sources.iter().all(|known| known.plan != source.plan) {
        sources.push(source);
    }
}

fn from_paths(plans: &mut [Plan<'_>]) -> Vec<Level> {
    let whole: HashSet<String> = plans.iter().map(|plan| plan.pattern.clone()).collect();
    let (mut levels, mut positions) = (Vec::<Level>::new(), HashMap::new());
    for (example, plan) in plans.iter_mut().enumerate() {
        let names: Vec<&str> = placeholders(&plan.operation.path).collect();
        let mut start = 0;
        for (count, (at, _)) in plan.pattern.match_indices("{}").enumerate() {
            let (pattern, rest) = plan.pattern.split_at(at + 2);
            // Parameters in a row name one resource, as in `/repos/{owner}/{repo}`.
            if rest.starts_with("/{}") && !whole.contains(pattern) {
                continue;
            }
            let position = *positions.entry(pattern.to_owned()).or_insert(levels.len());
            if position == levels.len() {
                levels.push(Level {
                    pattern: pattern.to_owned(),
                    noun: singular(last_fixed(pattern)),
                    parent: plan.level,
                    start,
                    names: (names.iter().take(count + 1).skip(start))
                        .map(|it| (*it).to_owned())
                        .collect(),
                    example,
                    ..Level::default()
                });
            }
            start = count + 1;
            plan.level = Some(position);
            plan.is_item = rest.is_empty() || rest.starts_with('.') && !rest.contains('/');
        }
    }
    levels
}

fn add_links(spec: &Spec, plans: &mut [Plan<'_>], levels: &mut [Level]) {
    for index in 0..plans.len() {
        for link in plans[index].operation.links() {
            let linked = spec.operation(&link.operation);
            let is_linked =
                |it: &&Plan<'_>| linked.is_some_and(|to| std::ptr::eq(it.operation, to));
            let Some((level, to)) =
                (plans.iter().find(is_linked)).and_then(|it| Some((it.level?, it.operation)))
            else {
                continue;
            };
            let plan = &mut plans[index];
            let is_inside = lies_in(levels, plan.level, Some(level));
            if is_inside
                || plan.barred.is_some()
                || !lies_in(levels, plan.level, levels[level].parent)
            {
                continue;
            }
            // The level may call its parameters otherwise than the linked operation does.
            let names = placeholders(&to.path).skip(levels[level].start);
            let expressions = names.zip(&levels[level].names).filter_map(|(name, own)| {
                let (_, expression) = link.parameters.iter().find(|(it, _)| it == name)?;
                Some((own.clone(), expression.clone()))
            });
            let expressions: Vec<_> = expressions.collect();
            // A link from an order to its customer does not say that the order made the customer.
            let names_itself = |(_, expression): &(String, String)| {
                let noun =
                    super::names::referred_noun(expression.rsplit('/').next().unwrap_or_default());
                expression.matches('/').count() <= 2
                    && noun.is_none_or(|it| it.is_empty() || it == plan.noun)
            };
            let is_post = plan.operation.method == "POST";
            let is_new = expressions.iter().all(names_itself) && !plan.touches_existing();
            if expressions.is_empty() || is_post && !is_new {
                continue;
            }
            let is_certain = !is_post
                || plan.noun == levels[level].noun
                || plan.pattern == levels[level].collection()
                || levels.iter().all(|it| it.collection() != plan.pattern);
            if is_post && is_certain {
                plan.role = Role::Creates;
            }
            let source = Source {
                plan: index,
                is_certain,
                expressions,
            };
            add_source(&mut levels[level], plan, source, false);
        }
    }
}

/// Whether `inner` is `outer` or lies below it. All levels lie below none.
fn lies_in(levels: &[Level], inner: Option<usize>, outer: Option<usize>) -> bool {
    let mut chain = std::iter::successors(inner, |it| levels[*it].parent);
    outer.is_none_or(|outer| chain.any(|it| it == outer))
}
