//! Reading a tree by dotted paths, for the fields that no serde type takes.

use std::borrow::Cow;

use super::tree::{Kind, Node};

impl<'a> Node<'a> {
    /// The scalar at `path`, unless it is empty.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text().map(str::trim).filter(|text| !text.is_empty())
    }

    /// The items at `path`; none if there is no list.
    pub fn items_at(&self, path: &str) -> &[Node<'a>] {
        self.at(path).and_then(Node::items).unwrap_or_default()
    }

    pub fn is_true_at(&self, path: &str) -> bool {
        self.text_at(path).is_some_and(|text| ["true", "yes", "on"].iter().any(|yes| text.eq_ignore_ascii_case(yes)))
    }

    /// A copy that outlives the text.
    pub fn to_static(&self) -> Node<'static> {
        let kind = match &self.kind {
            Kind::Plain(text) => Kind::Plain(Cow::Owned(text.to_string())),
            Kind::Text(text) => Kind::Text(Cow::Owned(text.to_string())),
            Kind::List(items) => Kind::List(items.iter().map(Node::to_static).collect()),
            Kind::Map(entries) => {
                Kind::Map(entries.iter().map(|(key, value)| (key.to_static(), value.to_static())).collect())
            }
        };
        Node { span: self.span, kind }
    }
}
