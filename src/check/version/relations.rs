//! Flags and settings that need or exclude each other, or must be in order.

use super::Judge;
use crate::check::accepts::number;
use crate::check::effective::{Effective, Setting};
use crate::diagnostic::{Code, Finding, Span};
use crate::release::Relation;

impl Judge<'_> {
    pub(super) fn relations(&mut self, all: &Effective) {
        // Defaults alone break none.
        let is_touched =
            |one: &&Relation| all.given().any(|name| one.conditions.contains(name) || one.others.contains(name));
        self.findings.extend(all.program.relations().filter(is_touched).filter_map(|relation| broken(relation, all)));
    }
}

fn setting_of(all: &Effective, condition: &str) -> Option<Setting> {
    all.get(condition.split('=').next()?)
}

/// The condition with the name that the user wrote.
fn spell(all: &Effective, condition: &str) -> String {
    let written = setting_of(all, condition).map(|setting| setting.written).unwrap_or_default();
    match condition.split_once('=') {
        Some((_, wanted)) if !wanted.contains("..") => format!("`{written}: {wanted}`"),
        _ => format!("`{written}`"),
    }
}

fn broken(&Relation { conditions, kind, others }: &Relation, all: &Effective) -> Option<Finding> {
    let first = conditions.split(' ').next()?;
    // In a comparison, zero is a value like any other.
    let is_compared = ["above", "at-least"].contains(&kind);
    let mut needed = conditions.split(' ').skip(usize::from(is_compared && !first.contains('=')));
    needed.all(|condition| all.holds(condition) == Some(true)).then_some(())?;
    let (own, name, program) = (setting_of(all, first)?, spell(all, first), all.program.name());
    let (other, problem, help) = match kind {
        "needs" => {
            others.split(' ').all(|other| all.holds(other) == Some(false)).then_some(())?;
            let other = others.split(' ').next()?;
            (other, format!("{name} without {}", spell(all, other)), "give both, or neither".to_owned())
        }
        "excludes" => {
            let other = others.split(' ').find(|other| all.holds(other) == Some(true))?;
            let default =
                [first, other].into_iter().filter_map(|one| setting_of(all, one)).find(|one| one.place.is_none());
            let help =
                default.map(|set| format!("kubeadm or a default sets `{}`: make it empty or false", set.written));
            (other, format!("{name} together with {}", spell(all, other)), help.unwrap_or("keep one".to_owned()))
        }
        _ => {
            let (times, other) = others.split_once('*').unwrap_or(("1", others));
            let bound = all.get(other)?;
            let (value, least) = (number(&own.text)?, number(&bound.text)? * number(times)?);
            (value < least || (kind == "above" && value == least)).then_some(())?;
            let times = if times == "1" { String::new() } else { format!("{times} times ") };
            let order = if kind == "above" { "not above" } else { "below" };
            let default = [&own, &bound].into_iter().find(|setting| setting.place.is_none());
            let default =
                default.map(|setting| format!("; `{}` is {} unless it is given", setting.written, setting.text));
            let problem = format!("{name} when it is {order} {times}{}", spell(all, other));
            (other, problem, format!("change one{}", default.unwrap_or_default()))
        }
    };
    let other = setting_of(all, other)?.place;
    let finding =
        own.place.as_ref().or(other.as_ref())?.error(Code::InvalidSetting, format!("{program} refuses {problem}"));
    let elsewhere = other.map(|place| place.span()).filter(|&span| span != finding.span());
    Some(finding.related(elsewhere.unwrap_or(Span::NONE), "the other is here").help(help))
}
