//! A tree to serde types, reporting every mistake and not only the first.
//!
//! serde stops at an error, so this deserializer avoids raising one: it records the mistake and
//! makes up an empty value. A missing field is the exception, because only serde knows which are
//! required. That error names the field, and the object is read again with it filled in.

use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::scalar::Scalar;
use super::spanned::SPANNED;
use super::tree::{Kind, Node};
use crate::diagnostic::{Code, Finding, Findings, Severity, Span, closest, one_of};

/// The name by which a type asks for `visit_seq` if a list was written, and `visit_newtype_struct` if not.
pub(crate) const MAP_OR_LIST: &str = "$MapOrList";

pub(crate) enum Decoded<T> {
    /// Any mistakes were in scalars, and the rest is worth checking.
    Usable(T),
    /// A whole list or map was lost, so further complaints would only be consequences.
    Broken,
}

/// Reads `node`, the value of `field`, as a `T`. Unknown fields get the severity `unknown_fields`.
pub(crate) fn decode<T: DeserializeOwned>(
    node: &Node<'_>,
    field: &str,
    unknown_fields: Severity,
    findings: &mut Findings,
) -> Decoded<T> {
    let mut required = Vec::new();
    loop {
        let pass = Pass { required: &required, unknown_fields, findings: RefCell::default(), broken: Cell::new(false) };
        let result = T::deserialize(Reader { node: Some(node), span: node.span, field, pass: &pass });
        let (found, broken) = (pass.findings.into_inner(), pass.broken.get());
        match result {
            Err(Error::Missing { of: Some(owner), field }) if !required.contains(&(owner, field)) => {
                required.push((owner, field));
            }
            Ok(value) => {
                findings.append(found);
                return if broken { Decoded::Broken } else { Decoded::Usable(value) };
            }
            Err(error) => {
                findings.append(found);
                findings.push(Finding::error(Code::WrongType, node.span, error.to_string()));
                return Decoded::Broken;
            }
        }
    }
}

/// A struct, known by its fields, since generic ones share a name.
type StructFields = &'static [&'static str];

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("`{field}` is missing")]
    Missing { of: Option<StructFields>, field: &'static str },
    #[error("`{0}` is given under two of its names")]
    Repeated(&'static str),
    #[error("this does not have the shape that its field needs")]
    Shape,
}

impl de::Error for Error {
    /// serde's own messages quote the value, which may be a secret.
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Shape
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing { of: None, field }
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Repeated(field)
    }
}

/// One attempt at reading an object.
struct Pass<'r> {
    required: &'r [(StructFields, &'static str)],
    unknown_fields: Severity,
    findings: RefCell<Findings>,
    broken: Cell<bool>,
}

/// Reads one node. With no node the mistake has been reported, and it gives an empty value.
#[derive(Clone, Copy)]
struct Reader<'r> {
    node: Option<&'r Node<'r>>,
    span: Span,
    field: &'r str,
    pass: &'r Pass<'r>,
}

impl<'r> Reader<'r> {
    fn child(self, node: &'r Node<'r>, field: &'r str) -> Self {
        Self { node: Some(node), span: node.span, field, ..self }
    }

    /// What `extract` finds in the node, or nothing after reporting that it is not `expected`.
    fn expect<T>(self, expected: &str, extract: impl FnOnce(&'r Node<'r>) -> Option<T>) -> Option<T> {
        let node = self.node?;
        extract(node).or_else(|| {
            let message = format!("`{}` has {} where {expected} belongs", self.field, node.describe());
            let help = match (expected, node.describe()) {
                ("text", "a map") => "put the text in quotes if it holds `: ` or starts with `{`".to_owned(),
                ("a list", _) => "start each item with `- `, or put the items in `[…]`".to_owned(),
                ("a whole number" | "true or false", "text") => format!("write {expected}, without quotes"),
                _ => format!("write {expected}"),
            };
            self.fail(Finding::error(Code::WrongType, self.span, message).help(help));
            None
        })
    }

    fn expect_collection<T>(self, expected: &str, extract: fn(&'r Node<'r>) -> Option<&'r [T]>) -> Option<&'r [T]> {
        let found = self.expect(expected, extract);
        self.pass.broken.set(self.pass.broken.get() || found.is_none());
        found
    }

    fn fail(self, finding: Finding) {
        self.pass.findings.borrow_mut().push_final(finding);
    }

    fn report_unknown_field(self, key: &Node<'_>, fields: StructFields) {
        if self.pass.findings.borrow().is_full() {
            return;
        }
        let name = key.text().unwrap_or_default();
        let finding =
            Finding::new(self.pass.unknown_fields, Code::UnknownField, key.span, format!("unknown field `{name}`"));
        let otherwise = format!("remove it; `{}` takes {}", self.field, one_of(fields.iter().copied()));
        self.pass.findings.borrow_mut().push(finding.suggest(name, fields.iter().copied(), otherwise));
    }

    /// A stand-in for a required field that `entries` lacks.
    fn missing(self, field: &'static str, entries: &[(Node<'_>, Node<'_>)], fields: StructFields) -> Self {
        let is_misspelling = |key: &str| !fields.contains(&key) && closest(key, [field]).is_some();
        let misspelt = entries.iter().any(|(key, _)| key.text().is_some_and(is_misspelling));
        // The point just before the map, which no value's own span equals.
        let span = self.span.start_only();
        if misspelt && self.pass.unknown_fields == Severity::Error {
            self.pass.broken.set(true);
        } else if self.node.and_then(Node::entries).is_some() {
            let message = format!("`{field}` is missing from `{}`", self.field);
            self.fail(Finding::error(Code::MissingField, span, message).help(format!("add `{field}`")));
        }
        Self { node: None, span, field, ..self }
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.map(|node| (node.scalar(), &node.kind)) {
            None | Some((Some(Scalar::Null), _)) => visitor.visit_unit(),
            Some((Some(Scalar::Bool(value)), _)) => visitor.visit_bool(value),
            Some((Some(Scalar::Int(value)), _)) => visitor.visit_i64(value),
            Some((Some(Scalar::Float(value)), _)) => visitor.visit_f64(value),
            Some((Some(Scalar::Text(value)), _)) => visitor.visit_str(value),
            Some((None, Kind::List(_))) => self.deserialize_seq(visitor),
            Some((None, _)) => self.deserialize_map(visitor),
        }
    }

    /// A number or boolean counts as the text it was written as, so `0644` and `1.30` keep their digits.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = self.expect("text", |node| if node.is_null() { Some("") } else { node.text() });
        visitor.visit_str(text.unwrap_or_default())
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.expect("true or false", Node::boolean).unwrap_or_default())
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i64(self.expect("a whole number", Node::integer).unwrap_or_default())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.is_none_or(Node::is_null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = self.expect_collection("a list", Node::items).unwrap_or_default();
        visitor.visit_seq(Items { list: self, rest: items.iter() })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, name: &str, _: usize, visitor: V) -> Result<V::Value, Error> {
        match name {
            SPANNED => visitor.visit_seq(SpannedParts { reader: self, given: 0 }),
            MAP_OR_LIST if self.node.and_then(Node::items).is_none() => visitor.visit_newtype_struct(self),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self.expect_collection("a map", Node::entries).unwrap_or_default().iter();
        let entries = entries.map(|(key, value)| (self.child(key, self.field), self.child(value, self.field)));
        visitor.visit_map(de::value::MapDeserializer::new(entries))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: StructFields, visitor: V) -> Result<V::Value, Error> {
        let entries = self.expect_collection("a map", Node::entries).unwrap_or_default();
        let present = entries.iter().filter_map(|(key, value)| {
            let name = key.text().unwrap_or_default();
            if !fields.contains(&name) {
                self.report_unknown_field(key, fields);
                return None;
            }
            (!value.is_null()).then(|| (name, self.child(value, name)))
        });
        let absent = (self.pass.required.iter())
            .filter(|&&(owner, field)| owner == fields && self.node.and_then(|node| node.get(field)).is_none())
            .map(|&(_, field)| (field, self.missing(field, entries, fields)));
        visitor.visit_map(de::value::MapDeserializer::new(present.chain(absent))).map_err(|error| match error {
            Error::Missing { of: None, field } => Error::Missing { of: Some(fields), field },
            other => other,
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: StructFields, visitor: V) -> Result<V::Value, Error> {
        let known = self.expect("text", Node::text).and_then(|written| {
            variants.iter().copied().find(|&variant| variant == written).or_else(|| {
                let message = format!("`{}` cannot be `{written}`", self.field);
                let otherwise = format!("use {}", one_of(variants.iter().copied()));
                let finding = Finding::error(Code::InvalidValue, self.span, message);
                self.fail(finding.suggest(written, variants.iter().copied(), otherwise));
                None
            })
        });
        visitor.visit_enum(known.or(variants.first().copied()).ok_or(Error::Shape)?.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple identifier
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// It tells its length, so that a list takes just the room it needs, and ends early once the findings are full.
struct Items<'r> {
    list: Reader<'r>,
    rest: std::slice::Iter<'r, Node<'r>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let item = self.rest.next().filter(|_| !self.list.pass.findings.borrow().is_full());
        item.map(|item| seed.deserialize(self.list.child(item, self.list.field))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

/// Start and end in one number, stamp and value, as [`Spanned`](super::Spanned) asks for them.
struct SpannedParts<'r> {
    reader: Reader<'r>,
    given: u8,
}

impl<'de> de::SeqAccess<'de> for SpannedParts<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Span { start, end, stamp } = self.reader.span;
        self.given += 1;
        match self.given {
            1 => seed.deserialize((u64::from(start) << 32 | u64::from(end)).into_deserializer()).map(Some),
            2 => seed.deserialize(stamp.into_deserializer()).map(Some),
            3 => seed.deserialize(self.reader).map(Some),
            _ => Ok(None),
        }
    }
}
