//! Versions of what surrounds Kubernetes: CoreDNS builds, infrastructure providers and Ignition.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Version, split_version};

/// The registry project that holds a CoreDNS image. The platform's version follows the tag's last `-v`.
pub(crate) fn coredns_project(image_tag: Option<&str>) -> &'static str {
    let platform = image_tag.and_then(|tag| split_version(tag.rsplit_once("-v")?.1));
    if platform.is_some_and(|(numbers, _)| numbers[..] >= [4, 4][..]) { "acp" } else { "tkestack" }
}

/// The numbers of an infrastructure provider's [`Version`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProviderVersion([u32; 3]);

impl ProviderVersion {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }

    pub fn parse(text: &str) -> Option<Self> {
        Version::parse(text).map(|version| Self(version.numbers()))
    }
}

impl std::fmt::Display for ProviderVersion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "v{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

/// A version of the Ignition configuration specification.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub(crate) enum IgnitionVersion {
    // First, because it stands in for a misspelt one.
    #[default]
    #[serde(rename = "3.3", alias = "3.3.0")]
    V3_3,
    #[serde(rename = "2.3", alias = "2.3.0")]
    V2_3,
    #[serde(rename = "3.0", alias = "3.0.0")]
    V3_0,
    #[serde(rename = "3.1", alias = "3.1.0")]
    V3_1,
    #[serde(rename = "3.2", alias = "3.2.0")]
    V3_2,
    #[serde(rename = "3.4", alias = "3.4.0")]
    V3_4,
    #[serde(rename = "3.5", alias = "3.5.0")]
    V3_5,
    #[serde(rename = "3.6", alias = "3.6.0")]
    V3_6,
}

impl IgnitionVersion {
    pub fn name(self) -> &'static str {
        match self {
            Self::V2_3 => "2.3.0",
            Self::V3_0 => "3.0.0",
            Self::V3_1 => "3.1.0",
            Self::V3_2 => "3.2.0",
            Self::V3_3 => "3.3.0",
            Self::V3_4 => "3.4.0",
            Self::V3_5 => "3.5.0",
            Self::V3_6 => "3.6.0",
        }
    }

    pub fn has_mount_options(self) -> bool {
        !matches!(self, Self::V2_3 | Self::V3_0)
    }

    /// Whether it is laid out as Container Linux had it. Such an Ignition cannot unpack a data URL.
    pub fn is_spec_2(self) -> bool {
        self == Self::V2_3
    }
}

#[cfg(test)]
mod tests {
    use super::coredns_project;

    #[test]
    fn coredns_moves_to_acp_with_platform_4_4() {
        assert_eq!(coredns_project(Some("1.14.3-v4.4.6")), "acp");
        assert_eq!(coredns_project(Some("1.14.3-v4.10.0")), "acp");
        for tag in [Some("1.14.2-v4.3.11"), Some("1.12.4"), Some("v5.0.0"), Some("1.14.3-vendor"), None] {
            assert_eq!(coredns_project(tag), "tkestack", "{tag:?}");
        }
    }
}
