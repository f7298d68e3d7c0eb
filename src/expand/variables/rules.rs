//! A schema's CEL rules. The library is not Kubernetes' own, so only a rule that comes out false is an error.

use kube_cel::{CompiledSchema, ErrorKind, compile_schema, validate_compiled};

use crate::diagnostic::{Code, Finding, Findings, Severity, Span};
use crate::yaml::{Decoded, Node, decode};

const KEYWORD: &str = "x-kubernetes-validations";
/// The library has no budget of its own, and its parser recurses.
const MAX_TURNS: f64 = 1e6;
const MAX_RULE_BYTES: usize = 4096;
const MAX_BRACKETS: usize = 12;

pub(super) struct Rules {
    /// Nothing if a rule is too large to try.
    compiled: Option<CompiledSchema>,
    written: Vec<(String, Span)>,
}

fn not_checked(span: Span, what: &str) -> Finding {
    Finding::warning(Code::NotChecked, span, format!("capiler cannot run {what}"))
        .help("the management cluster does; `kubectl apply --dry-run=server` asks it")
}

fn to_json(node: &Node<'_>) -> serde_json::Value {
    match decode(node, "", Severity::Warning, &mut Findings::default()) {
        Decoded::Usable(json) => json,
        Decoded::Broken => serde_json::Value::Null,
    }
}

fn children<'n, 'a>(node: &'n Node<'a>) -> impl Iterator<Item = &'n Node<'a>> {
    node.items().unwrap_or_default().iter().chain(node.entries().unwrap_or_default().iter().map(|(_, value)| value))
}

fn collect(schema: &Node<'_>, rules: &mut Vec<(String, Span)>) {
    let own = schema.get(KEYWORD).and_then(Node::items).unwrap_or_default().iter();
    let expressions = own.flat_map(|rule| [rule.get("rule"), rule.get("messageExpression")]).flatten();
    rules.extend(expressions.map(|rule| (rule.text().unwrap_or_default().to_owned(), rule.span)));
    children(schema).for_each(|inner| collect(inner, rules));
}

fn longest(value: &Node<'_>) -> usize {
    children(value).map(longest).max().unwrap_or(0).max(children(value).count())
}

/// How deep the brackets of a rule go, and how deep those of its loops.
fn nesting(rule: &str) -> (usize, usize) {
    let (mut open, mut deepest) = (Vec::new(), (0, 0));
    for (index, bracket) in rule.match_indices(['(', '[', '{', ')', ']', '}']) {
        if "([{".contains(bracket) {
            open.push(
                [".all", ".exists", ".exists_one", ".map", ".filter"]
                    .iter()
                    .any(|name| rule[..index].trim_end().ends_with(name)),
            );
            deepest = (deepest.0.max(open.len()), deepest.1.max(open.iter().filter(|is_loop| **is_loop).count()));
        } else {
            open.pop();
        }
    }
    deepest
}

impl Rules {
    pub fn read(schema: &Node<'_>, found: &mut Vec<Finding>) -> Option<Self> {
        let mut written = Vec::new();
        collect(schema, &mut written);
        // `internal/topology/variables/clusterclass_variable_validation.go` types it as an object's root, which has no items.
        if let Some(span) = schema.key_span(KEYWORD).filter(|_| schema.text_at("type") == Some("array")) {
            let message = "Cluster API cannot compile a CEL rule on a variable that is a list".to_owned();
            found.push(super::refused_class(span, message, "put the rule on its `items`, or the list in an object"));
        }
        let is_large =
            |rule: &str| rule.len() > MAX_RULE_BYTES || nesting(rule).0 > MAX_BRACKETS || rule.contains("lists.range");
        let large = written.iter().find(|(rule, _)| is_large(rule));
        found.extend(
            large.map(|(_, span)| not_checked(*span, "so large a rule, so none of this variable's is checked")),
        );
        let compiled = (large.is_none() && !written.is_empty()).then(|| compile_schema(&to_json(schema)));
        (!written.is_empty()).then_some(Self { compiled, written })
    }

    /// A rule that reads `oldSelf` runs only where there is an `old` value.
    pub fn check(&self, name: &str, value: &Node<'_>, old: Option<&Node<'_>>, found: &mut Vec<Finding>) {
        let Some(compiled) = &self.compiled else { return };
        let length = longest(value).max(old.map_or(0, longest));
        let turns = |rule: &str| (length.max(rule.matches(',').count()) as f64).powi(nesting(rule).1 as i32);
        if let Some((_, span)) = self.written.iter().find(|(rule, _)| turns(rule) > MAX_TURNS) {
            return found
                .push(not_checked(*span, "this rule on so long a list, so none of this variable's is checked"));
        }
        let errors = validate_compiled(compiled, &to_json(value), old.map(to_json).as_ref()).err();
        for error in errors.map(|errors| errors.into_vec()).unwrap_or_default() {
            let (rule, span) = self.written.iter().find(|(rule, _)| *rule == error.rule).unwrap_or(&self.written[0]);
            // The library gives `null` where Kubernetes gives an optional.
            if error.kind != ErrorKind::ValidationFailure || (old.is_none() && rule.contains("oldSelf")) {
                found.push(not_checked(*span, "this rule, so it is not checked"));
                continue;
            }
            let place = super::follow(value, &error.field_path).unwrap_or_else(|nearest| nearest);
            let (code, help) = match rule.contains("oldSelf") {
                true => (Code::ForbiddenChange, "keep the value that the Cluster has"),
                false => (Code::InvalidTopology, "correct the value, or the rule"),
            };
            let finding =
                Finding::error(code, place.span, format!("`{name}` breaks a rule of its class: {}", error.message));
            found.push(finding.related(*span, "the rule is here").help(help));
        }
    }
}
