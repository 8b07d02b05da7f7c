//! From jsonpath-rust's syntax tree to our model, with the type rules of RFC 9535 (2.4.3).

use jsonpath_rust::parser::model as syntax;

use super::model::{Operand, Query, Segment, Selector, Selectors, Test};
use super::parse::{DOTTED, NUMBER};
use crate::body::{Kind, Value};

type Lowered<T> = Result<T, String>;

pub(super) fn segments(segments: &[syntax::Segment]) -> Lowered<Vec<Segment>> {
    segments.iter().map(segment).collect()
}

fn segment(from: &syntax::Segment) -> Lowered<Segment> {
    Ok(match from {
        syntax::Segment::Descendant(inner) => Segment {
            descend: true,
            ..segment(inner)?
        },
        syntax::Segment::Selector(one) => Segment::child(selector(one)?),
        syntax::Segment::Selectors(all) => Segment {
            descend: false,
            selectors: Selectors::Several(all.iter().map(selector).collect::<Lowered<_>>()?),
        },
    })
}

fn untagged(tagged: &str) -> &str {
    tagged.get(1..).unwrap_or_default()
}

fn name(tagged: &str) -> Selector {
    match tagged.strip_prefix(DOTTED) {
        Some(name) => Selector::dotted(name),
        None => Selector::Name(untagged(tagged).to_owned()),
    }
}

fn selector(from: &syntax::Selector) -> Lowered<Selector> {
    Ok(match from {
        syntax::Selector::Name(tagged) => name(tagged),
        syntax::Selector::Wildcard => Selector::Wildcard,
        syntax::Selector::Index(index) => Selector::Index(*index),
        syntax::Selector::Slice(start, end, step) => {
            Selector::Slice(*start, *end, step.unwrap_or(1))
        }
        syntax::Selector::Filter(from) => Selector::Filter(Box::new(filter(from)?)),
    })
}

fn filter(from: &syntax::Filter) -> Lowered<Test> {
    let each = |all: &[syntax::Filter]| all.iter().map(filter).collect::<Lowered<_>>();
    Ok(match from {
        syntax::Filter::Or(all) => Test::Any(each(all)?),
        syntax::Filter::And(all) => Test::All(each(all)?),
        syntax::Filter::Atom(atom) => match atom {
            syntax::FilterAtom::Filter { expr, not } => negated(filter(expr)?, *not),
            syntax::FilterAtom::Test { expr, not } => negated(test(expr)?, *not),
            syntax::FilterAtom::Comparison(from) => comparison(from)?,
        },
    })
}

fn negated(test: Test, not: bool) -> Test {
    if not { Test::Not(Box::new(test)) } else { test }
}

fn comparison(from: &syntax::Comparison) -> Lowered<Test> {
    use syntax::Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
    let (left, right) = from.vals();
    let (left, right) = (comparable(left)?, comparable(right)?);
    let or_equal = matches!(from, Lte(..) | Gte(..));
    let less = |left, right| Test::Less {
        left,
        right,
        or_equal,
    };
    Ok(match from {
        Eq(..) | Ne(..) => negated(Test::Equal(left, right), matches!(from, Ne(..))),
        Lt(..) | Lte(..) => less(left, right),
        Gt(..) | Gte(..) => less(right, left),
    })
}

fn test(from: &syntax::Test) -> Lowered<Test> {
    let syntax::Test::Function(function) = from else {
        return query(from).map(Test::Exists);
    };
    match &**function {
        syntax::TestFunction::Match(text, pattern)
        | syntax::TestFunction::Search(text, pattern) => Ok(Test::Pattern {
            text: value_argument(text)?,
            pattern: value_argument(pattern)?,
            whole: matches!(**function, syntax::TestFunction::Match(..)),
        }),
        syntax::TestFunction::Custom(name, _) => Err(format!(
            "there is no function {name}(); there are length, count, value, match and search"
        )),
        _ => Err("the result of length(), count() or value() must be compared".to_owned()),
    }
}

const NEEDS_QUERY: &str = "count() and value() take a query, such as @.*";

fn query(from: &syntax::Test) -> Lowered<Query> {
    let (absolute, from) = match from {
        syntax::Test::RelQuery(from) => (false, from),
        syntax::Test::AbsQuery(from) => (true, &from.segments),
        syntax::Test::Function(_) => return Err(NEEDS_QUERY.to_owned()),
    };
    let segments = segments(from)?;
    Ok(Query { absolute, segments })
}

fn comparable(from: &syntax::Comparable) -> Lowered<Operand> {
    let (absolute, steps) = match from {
        syntax::Comparable::Literal(from) => return Ok(literal(from)),
        syntax::Comparable::Function(from) => return function(from),
        syntax::Comparable::SingularQuery(syntax::SingularQuery::Current(steps)) => (false, steps),
        syntax::Comparable::SingularQuery(syntax::SingularQuery::Root(steps)) => (true, steps),
    };
    let selectors = steps.iter().map(|step| match step {
        syntax::SingularQuerySegment::Index(index) => Selector::Index(*index),
        syntax::SingularQuerySegment::Name(tagged) => name(tagged),
    });
    let segments = selectors.map(Segment::child).collect();
    Ok(Operand::Singular(Query { absolute, segments }))
}

fn literal(from: &syntax::Literal) -> Operand {
    let (kind, json) = match from {
        syntax::Literal::String(tagged) => match tagged.strip_prefix(NUMBER) {
            Some(number) => (Kind::Number, number.to_owned()),
            None => (
                Kind::String,
                serde_json::Value::from(untagged(tagged)).to_string(),
            ),
        },
        syntax::Literal::Int(number) => (Kind::Number, number.to_string()),
        syntax::Literal::Float(number) => (Kind::Number, number.to_string()),
        syntax::Literal::Bool(value) => (Kind::Boolean, value.to_string()),
        syntax::Literal::Null => (Kind::Null, "null".to_owned()),
    };
    Operand::Literal(Value::owned(kind, json))
}

fn function(from: &syntax::TestFunction) -> Lowered<Operand> {
    let nodes = |argument: &syntax::FnArg| match argument {
        syntax::FnArg::Test(from) => query(from),
        _ => Err(NEEDS_QUERY.to_owned()),
    };
    match from {
        syntax::TestFunction::Length(of) => Ok(Operand::Length(Box::new(value_argument(of)?))),
        syntax::TestFunction::Count(of) => nodes(of).map(Operand::Count),
        syntax::TestFunction::Value(of) => nodes(of).map(Operand::Only),
        _ => Err("only length(), count() and value() give a value".to_owned()),
    }
}

fn value_argument(from: &syntax::FnArg) -> Lowered<Operand> {
    let several = || "length(), match() and search() take single values".to_owned();
    match from {
        syntax::FnArg::Literal(from) => Ok(literal(from)),
        syntax::FnArg::Filter(_) => Err(several()),
        syntax::FnArg::Test(from) => match &**from {
            syntax::Test::Function(from) => function(from),
            from => Some(query(from)?)
                .filter(|query| query.segments.iter().all(Segment::is_singular))
                .map(Operand::Singular)
                .ok_or_else(several),
        },
    }
}
