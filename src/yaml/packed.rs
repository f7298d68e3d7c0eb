//! A tree in a fifth of the room, for the many that are kept and seldom read.

use std::borrow::Cow;

use super::tree::{Kind, Node};
use crate::diagnostic::Span;

/// Each node stands before its children, and each number takes as few bytes as it can.
pub(crate) struct Packed {
    /// A node's kind and its number of bytes, items or entries, and then a scalar's text.
    content: Box<[u8]>,
    /// A node's distance from the last, its length and its stamp.
    spans: Box<[u8]>,
}

const PLAIN: i64 = 0;
const TEXT: i64 = 1;
const LIST: i64 = 2;
const MAP: i64 = 3;

impl Packed {
    pub fn new(root: &Node<'_>) -> Self {
        let mut packer = Tapes { content: Vec::with_capacity(512), spans: Vec::with_capacity(256), start: 0 };
        packer.pack(root);
        Self { content: packer.content[..].into(), spans: packer.spans[..].into() }
    }

    pub fn unpack(&self) -> Node<'static> {
        Tapes { content: &*self.content, spans: &*self.spans, start: 0 }.unpack()
    }

    /// As [`Node::same_as`].
    pub fn same_as(&self, other: &Self) -> bool {
        self.content == other.content || self.unpack().same_as(&other.unpack())
    }
}

struct Tapes<T> {
    content: T,
    spans: T,
    /// Of the last node.
    start: i64,
}

impl Tapes<Vec<u8>> {
    fn pack(&mut self, node: &Node<'_>) {
        let write = |tape: &mut Vec<u8>, number| _ = leb128::write::signed(tape, number);
        let (kind, length) = match &node.kind {
            Kind::Plain(text) => (PLAIN, text.len()),
            Kind::Text(text) => (TEXT, text.len()),
            Kind::List(items) => (LIST, items.len()),
            Kind::Map(entries) => (MAP, entries.len()),
        };
        write(&mut self.content, (length as i64) << 2 | kind);
        self.content.extend(node.text().unwrap_or_default().as_bytes());
        let [start, end, stamp] = [node.span.start, node.span.end, node.span.stamp].map(i64::from);
        let distance = start - std::mem::replace(&mut self.start, start);
        [distance, end - start, stamp].into_iter().for_each(|number| write(&mut self.spans, number));
        let entries = node.entries().into_iter().flatten().flat_map(|(key, value)| [key, value]);
        node.items().into_iter().flatten().chain(entries).for_each(|child| self.pack(child));
    }
}

impl Tapes<&[u8]> {
    fn unpack(&mut self) -> Node<'static> {
        let read = |tape: &mut &[u8]| leb128::read::signed(tape).expect("it was packed");
        let [distance, length, stamp] = [(); 3].map(|()| read(&mut self.spans));
        self.start += distance;
        let span = Span { start: self.start as u32, end: (self.start + length) as u32, stamp: stamp as u32 };
        let head = read(&mut self.content);
        let length = (head >> 2) as usize;
        let mut text =
            || Cow::Owned(String::from_utf8_lossy(self.content.split_off(..length).unwrap_or_default()).into());
        let kind = match head & 3 {
            PLAIN => Kind::Plain(text()),
            TEXT => Kind::Text(text()),
            LIST => Kind::List((0..length).map(|_| self.unpack()).collect()),
            _ => Kind::Map((0..length).map(|_| (self.unpack(), self.unpack())).collect()),
        };
        Node { span, kind }
    }
}

#[test]
fn a_tree_comes_back_whole() {
    use crate::diagnostic::{Findings, Sources};
    let mut sources = Sources::new();
    sources.add("", "{a: [1, '1', é, [], {}], b: {c: }}\n---\n{b: {c: ~}, a: [01, '1', é, [], {}]}\n---\n{a: [1, 1, é, [], {}], b: {c: }}");
    let trees = super::Parser::default().parse(&sources.files()[0], &mut Findings::default());
    let packed: Vec<_> = trees.iter().map(Packed::new).collect();
    let spans = |mut tree: Node<'_>| {
        let mut all = Vec::new();
        tree.visit_mut(&mut |node| all.push(node.span));
        all
    };
    assert!(packed[0].unpack().same_as(&trees[0]));
    assert_eq!(spans(packed[0].unpack()), spans(trees[0].clone()));
    assert_eq!(Vec::from_iter(packed.iter().map(|one| one.same_as(&packed[0]))), [true, true, false]);
}
