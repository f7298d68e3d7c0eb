//! The parts of a data disk that every kind of slot has.

use crate::diagnostic::{Code, Finding};
use crate::manifest::common::Number;
use crate::model::{AbsolutePath, Disk, DiskLocation, Volume, Word, given, number_in, single_line, single_word};
use crate::resolve::Context;
use crate::yaml::Text;

/// A disk's filesystem as written, with the provider's defaults.
pub(crate) struct VolumeFields<'a> {
    pub mount_path: &'a Option<Text>,
    pub filesystem: &'a Option<Text>,
    pub mount_options: &'a [Text],
    pub mkfs_options: &'a [Text],
    pub wipe: bool,
    pub default_filesystem: &'static str,
    pub default_options: &'static [&'static str],
}

impl VolumeFields<'_> {
    pub const EXT4: VolumeFields<'static> = VolumeFields {
        mount_path: &None,
        filesystem: &None,
        mount_options: &[],
        mkfs_options: &[],
        wipe: false,
        default_filesystem: "ext4",
        default_options: &["defaults"],
    };
}

/// A disk that has no name or serial, only a place in the order of attachment.
pub(crate) struct OrderedDisk<'a> {
    /// A persistent disk's place, after all of the template's.
    pub slot: Option<&'a Number>,
    /// The size and its field's name.
    pub size: (&'a Number, &'static str),
    pub volume: VolumeFields<'a>,
}

impl Context<'_> {
    /// Linux names virtio disks as it finds them, so a gap in the slots leaves none in the names.
    pub(crate) fn virtio_disks(&mut self, mut disks: Vec<OrderedDisk<'_>>) -> Vec<Disk> {
        disks.sort_by_key(|disk| disk.slot.map(|slot| slot.value));
        let disks = (1..).zip(disks).map(|(position, OrderedDisk { slot, size: (size, field), volume })| Disk {
            name: Word::generated(match slot {
                Some(slot) => format!("slot-{}", self.take(number_in::<u8>(slot, "slot", 0..=255)).unwrap_or_default()),
                None => format!("template-{position}"),
            }),
            location: DiskLocation::virtio(position),
            size: self.disk_size(size, field),
            span: given(volume.mount_path).map_or(slot.unwrap_or(size).span, |path| path.span),
            volume: self.volume(volume),
            is_persistent: slot.is_some(),
        });
        disks.collect()
    }

    /// Nothing for a raw disk.
    pub(crate) fn volume(&mut self, fields: VolumeFields<'_>) -> Option<Volume> {
        let mount_path = self.optional(given(fields.mount_path), AbsolutePath::parse);
        let filesystem = self.optional(given(fields.filesystem), data_filesystem);
        let mut mount_options = self.each(fields.mount_options, |option| single_word(option, "mountOptions"));
        if mount_options.is_empty() {
            mount_options = fields.default_options.iter().map(|&option| option.to_owned()).collect();
        }
        Some(Volume {
            mkfs_options: self.each(fields.mkfs_options, |option| single_line(option, "options")),
            mount_path: mount_path?,
            filesystem: filesystem.unwrap_or_else(|| Word::generated(fields.default_filesystem)),
            mount_options,
            wipe: fields.wipe,
        })
    }

    pub(crate) fn disk_size(&mut self, size: &Number, field: &str) -> Option<u32> {
        self.take(number_in(size, field, 1..=1 << 20))
    }
}

pub(crate) fn disk_name(name: &Text) -> Result<Word, Finding> {
    Word::parse(name, "disk name", "_.-", 128)
}

/// Those whose `mkfs` takes a label with `-L`.
fn data_filesystem(name: &Text) -> Result<Word, Finding> {
    const KNOWN: [&str; 5] = ["ext4", "xfs", "btrfs", "ext3", "ext2"];
    if KNOWN.contains(&name.as_str()) {
        return Ok(Word::generated(name.as_str()));
    }
    let finding = Finding::error(Code::InvalidValue, name.span, format!("a data disk cannot be formatted as `{name}`"));
    Err(finding.suggest(name, KNOWN, "use `ext4`, `xfs` or `btrfs`"))
}
