//! YAML in and out: text to a tree with spans, that tree to serde types, and values to text.
//! Before any of that, a template may have its variables filled in.

mod build;
mod decode;
mod edit;
mod embedded;
mod glob;
mod packed;
mod parse;
mod path;
mod scalar;
mod secrecy;
mod spanned;
mod substitute;
mod syntax;
mod tree;
mod value;
mod variables;
mod write;

pub(crate) use decode::{Decoded, MAP_OR_LIST, decode};
pub(crate) use embedded::Alignment;
pub(crate) use glob::fits_pattern;
pub(crate) use packed::Packed;
pub(crate) use parse::Parser;
pub(crate) use scalar::Scalar;
pub(crate) use spanned::{Spanned, Text};
pub(crate) use tree::Node;
pub(crate) use value::{Map, Value};
pub use variables::Variables;
pub(crate) use write::{append_documents, fits_block, has_jinja_marker, write_document, write_documents};
