//! Reads userdata that anything made, and lists what it puts on a node.

mod cloud_config;
mod ignition;
mod listing;
mod mime;
mod unwrap;

use std::fmt;

use crate::diagnostic::Report;
use crate::render::Item;
use crate::secrets::{hide_file, hide_text};

/// What some userdata puts on a node.
pub struct Inspection {
    layers: Vec<String>,
    items: Vec<Item>,
}

impl Inspection {
    /// Reads cloud-config or Ignition 2 or 3: raw, gzipped, in base64, in a MIME archive, in guestinfo
    /// values or in a Secret. `name` is what diagnostics call it. Nothing is fetched or run.
    ///
    /// # Errors
    ///
    /// If it is none of these, is malformed, or unpacks to more than the limit.
    pub fn new(name: &str, content: impl Into<Vec<u8>>) -> Result<Self, Report> {
        let mut listing = listing::Listing::new(name);
        listing.add(content.into(), 0)?;
        let (layers, items) = listing.finish();
        Ok(Self { layers, items })
    }

    /// The wrappings and formats that were found, outermost first, in words for people.
    pub fn description(&self) -> String {
        self.layers.join(", ")
    }

    /// Files, units, commands and the rest, with keys, tokens and passwords hidden.
    pub fn items(&self) -> Vec<Item> {
        let hidden = |item: &Item| Item {
            name: hide_text(&item.name).into_owned(),
            content: item.content.as_deref().map(|content| hide_file(&item.name, content)),
            ..item.clone()
        };
        self.items.iter().map(hidden).collect()
    }

    /// The same with nothing hidden.
    pub fn items_with_secrets(&self) -> Vec<Item> {
        self.items.clone()
    }
}

impl fmt::Debug for Inspection {
    /// Not the items, which may hold secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Inspection").field("layers", &self.layers).finish_non_exhaustive()
    }
}
