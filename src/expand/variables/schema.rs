//! A variable's OpenAPI schema: the keywords of `internal/topology/variables/schema.go`. Others are let be.

use super::formats;
use crate::diagnostic::{Code, Finding, Span};
use crate::expand::class::refused;
use crate::go_template::Pattern;
use crate::yaml::{Node, Scalar};

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];

pub(super) struct Schema<'n, 'a> {
    node: &'n Node<'a>,
    pub default: Option<&'n Node<'a>>,
    properties: Vec<(&'n str, Self)>,
    /// `items`, or `additionalProperties`.
    members: Option<Box<Self>>,
    /// `allOf`, `anyOf`, `oneOf` and `not`.
    branches: Vec<(&'n str, Vec<Self>)>,
    pattern: Option<Pattern>,
    keeps_unknown: bool,
}

/// A value's path from its variable, and what is wrong there. It never quotes the value, which may be a secret.
struct Fault {
    path: String,
    problem: String,
    span: Span,
    keyword: Span,
    help: Option<String>,
}

impl<'n, 'a> Schema<'n, 'a> {
    pub fn read(node: &'n Node<'a>, name: &str, found: &mut Vec<Finding>) -> Self {
        let properties = node.get("properties").and_then(Node::entries).unwrap_or_default().iter();
        let properties =
            properties.map(|(key, inner)| (key.text().unwrap_or_default(), Self::read(inner, name, found))).collect();
        let members = node
            .get("items")
            .or(node.get("additionalProperties"))
            .map(|inner| Box::new(Self::read(inner, name, found)));
        let branches = ["allOf", "anyOf", "oneOf", "not"].into_iter().filter_map(|keyword| {
            let list = node.get(keyword).map(|own| own.items().unwrap_or(std::slice::from_ref(own)))?;
            Some((keyword, list.iter().map(|inner| Self::read(inner, name, found)).collect()))
        });
        let schema = Self {
            node,
            default: node.get("default"),
            properties,
            members,
            branches: branches.collect(),
            pattern: node.get("pattern").and_then(|pattern| Pattern::new(pattern.text()?)),
            keeps_unknown: node.is_true_at("x-kubernetes-preserve-unknown-fields"),
        };
        schema.check_itself(name, found);
        schema
    }

    fn check_itself(&self, name: &str, found: &mut Vec<Finding>) {
        if let Some(written) = self.node.get("type").filter(|own| own.text().is_none_or(|own| !TYPES.contains(&own))) {
            let own = written.text().unwrap_or_default();
            let finding = Finding::error(Code::InvalidClass, written.span, format!("there is no type `{own}`"));
            return found.push(finding.suggest(own, TYPES, format!("use {}", crate::diagnostic::one_of(TYPES))));
        }
        if let Some(span) = self.node.key_span("additionalProperties").filter(|_| !self.properties.is_empty()) {
            found.push(refused(span, "this schema has both `properties` and `additionalProperties`", "keep one"));
        }
        if let Some(pattern) = self.node.get("pattern").filter(|_| self.pattern.is_none()) {
            let finding = Finding::warning(
                Code::NotChecked,
                pattern.span,
                "capiler cannot read this pattern, so no value is held to it",
            );
            found.push(finding.help("check that it is in Go's syntax, which has no lookaround"));
        }
        for sample in [self.default, self.node.get("example")].into_iter().flatten().chain(self.node.items_at("enum")) {
            let mut sample = sample.clone();
            self.fill(&mut sample);
            self.check(&sample, name, Code::InvalidClass, found);
        }
    }

    /// Gives each absent or null property its default, top down.
    pub fn fill(&self, value: &mut Node<'a>) {
        for (name, default) in self.properties.iter().filter_map(|(name, schema)| Some((*name, schema.default?))) {
            if value.get(name).is_none() {
                value.set(name.to_owned(), default.clone());
            }
        }
        let fill = |schema: Option<&Self>, inner: &mut Node<'a>| {
            if let Some(default) = schema.and_then(|schema| schema.default).filter(|_| inner.is_null()) {
                *inner = default.clone();
            }
            schema.into_iter().for_each(|schema| schema.fill(inner));
        };
        value.items_mut().into_iter().flatten().for_each(|item| fill(self.members.as_deref(), item));
        value.entries_mut().into_iter().flatten().for_each(|(key, inner)| fill(self.of_key(key), inner));
    }

    fn of_key(&self, key: &Node<'_>) -> Option<&Self> {
        let property = self.properties.iter().find(|(name, _)| Some(*name) == key.text());
        property.map(|(_, schema)| schema).or(self.members.as_deref())
    }

    pub fn check(&self, value: &Node<'_>, name: &str, code: Code, found: &mut Vec<Finding>) {
        for Fault { path, problem, span, keyword, help } in self.faults(value, true) {
            let finding = Finding::error(code, span, format!("`{name}{path}` {problem}"))
                .related(keyword, "the schema says so here");
            found.push(finding.help(help.unwrap_or_else(|| "correct the value, or the schema".to_owned())));
        }
    }

    /// Only the schema proper knows all fields. Its branches just add conditions.
    fn faults(&self, value: &Node<'_>, knows_all_fields: bool) -> Vec<Fault> {
        let fault = |keyword: &Node<'_>, problem| Fault {
            path: String::new(),
            problem,
            span: value.span,
            keyword: keyword.span,
            help: None,
        };
        let mut faults = Vec::new();
        for (keyword, argument) in self.node.entries().unwrap_or_default() {
            let Some(problem) = self.problem(keyword.text().unwrap_or_default(), argument, value) else { continue };
            let help = match (value.text(), argument.text()) {
                (Some(text), _) if text.contains("${") => Some("pass `--vars FILE`"),
                (Some(_), Some("string")) => Some("put it in quotes"),
                (Some(_), Some("integer" | "number" | "boolean")) => Some("write one, without quotes"),
                _ => None,
            };
            faults.push(Fault { help: help.map(str::to_owned), ..fault(keyword, problem) });
        }
        if !faults.is_empty() && value.text().is_some() {
            faults.truncate(1);
            return faults;
        }
        let below = |step: &dyn Fn() -> String, schema: &Self, inner| {
            let faults = schema.faults(inner, knows_all_fields).into_iter();
            faults.map(|fault| Fault { path: step() + &fault.path, ..fault }).collect::<Vec<_>>()
        };
        for (index, item) in value.items().unwrap_or_default().iter().enumerate() {
            faults.extend(self.members.iter().flat_map(|schema| below(&|| format!("[{index}]"), schema, item)));
        }
        for (key, inner) in value.entries().unwrap_or_default() {
            let name = key.text().unwrap_or_default();
            match self.of_key(key) {
                Some(schema) => faults.extend(below(&|| format!(".{name}"), schema, inner)),
                None if knows_all_fields && !self.keeps_unknown && self.node.text_at("type") == Some("object") => {
                    let meant = crate::diagnostic::closest(name, self.properties.iter().map(|(name, _)| *name));
                    let help = meant.map(|meant| format!("did you mean `{meant}`?"));
                    faults.push(Fault { span: key.span, help, ..fault(self.node, format!("has no field `{name}`")) });
                }
                None => {}
            }
        }
        faults
    }

    fn problem(&self, keyword: &str, argument: &Node<'_>, value: &Node<'_>) -> Option<String> {
        let number = |node: &Node<'_>| match node.scalar()? {
            Scalar::Int(number) => Some(number as f64),
            Scalar::Float(number) => Some(number),
            _ => None,
        };
        let text = || if let Some(Scalar::Text(text)) = value.scalar() { Some(text) } else { None };
        let written = argument.text().unwrap_or_default();
        let unless = |holds: bool, problem: &dyn Fn() -> String| (!holds).then(problem);
        match keyword {
            "type" => {
                let holds = match (written, value.scalar()) {
                    ("object", _) => value.entries().is_some(),
                    ("array", _) => value.items().is_some(),
                    ("string", Some(Scalar::Text(_))) | ("boolean", Some(Scalar::Bool(_))) => true,
                    ("integer", _) => number(value).is_some_and(|number| number.fract() == 0.0),
                    ("number", _) => number(value).is_some(),
                    _ => !TYPES.contains(&written),
                };
                unless(holds, &|| format!("is {}, and must be of the type `{written}`", value.describe()))
            }
            "x-kubernetes-int-or-string" if argument.boolean()? => {
                unless(text().is_some() || value.integer().is_some(), &|| "must be a whole number or text".to_owned())
            }
            "enum" => unless(argument.items()?.iter().any(|allowed| allowed.same_as(value)), &|| {
                let names: Option<Vec<_>> = argument.items().unwrap_or_default().iter().map(Node::text).collect();
                format!("must be {}", names.map_or("one of the values of `enum`".to_owned(), crate::diagnostic::one_of))
            }),
            "required" => {
                let lacks = |name: &&str| {
                    value.entries().is_some_and(|own| own.iter().all(|(key, _)| key.text() != Some(name)))
                };
                let missing: Vec<_> = argument.items()?.iter().filter_map(Node::text).filter(lacks).collect();
                unless(missing.is_empty(), &|| format!("lacks `{}`", missing.join("` and `")))
            }
            "pattern" => unless(self.pattern.as_ref()?.is_match(text()?), &|| format!("must match `{written}`")),
            "format" if written == "int32" => {
                unless(i32::try_from(value.integer()?).is_ok(), &|| "must fit in 32 bits".to_owned())
            }
            "format" => unless(!formats::breaks(written, text()?), &|| format!("must have the format `{written}`")),
            "minimum" | "maximum" => {
                let (own, bound, is_least) = (number(value)?, number(argument)?, keyword == "minimum");
                let excludes = self.node.is_true_at(if is_least { "exclusiveMinimum" } else { "exclusiveMaximum" });
                let relation =
                    [["at most", "less than"], ["at least", "more than"]][usize::from(is_least)][usize::from(excludes)];
                unless(if own == bound { !excludes } else { (own > bound) == is_least }, &|| {
                    format!("must be {relation} {written}")
                })
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
                let (count, unit) = match &keyword[3..] {
                    "Length" => (text()?.chars().count(), "characters"),
                    "Items" => (value.items()?.len(), "items"),
                    _ => (value.entries()?.len(), "fields"),
                };
                let (count, bound, is_least) = (count as i64, argument.integer()?, keyword.starts_with("min"));
                let relation = if is_least { "at least" } else { "at most" };
                unless(count == bound || (count > bound) == is_least, &|| {
                    format!("must have {relation} {written} {unit}")
                })
            }
            "uniqueItems" if argument.boolean()? => {
                let mut seen = std::collections::HashSet::new();
                let is_new = |item| {
                    let mut text = String::new();
                    crate::expand::names::canonical(item, None, &mut text);
                    seen.insert(text)
                };
                unless(value.items()?.iter().all(is_new), &|| "has an item twice".to_owned())
            }
            _ => {
                let (_, branches) = self.branches.iter().find(|(own, _)| *own == keyword)?;
                let met = branches.iter().filter(|branch| branch.faults(value, false).is_empty()).count();
                let holds = match keyword {
                    "allOf" => met == branches.len(),
                    "anyOf" => met > 0 || branches.is_empty(),
                    "oneOf" => met == 1 || branches.is_empty(),
                    _ => met == 0,
                };
                unless(holds, &|| format!("does not meet `{keyword}`"))
            }
        }
    }
}
