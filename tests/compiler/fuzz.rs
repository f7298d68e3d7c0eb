//! Damaged input never causes a panic. `CAPILER_FUZZ_CASES` and `CAPILER_FUZZ_SEED` make a longer or another run.

use capiler::{Format, Options, Sources, Variables, compile, inspect};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support::*;

/// What means something to one of the readers.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n---\n", "\r", "\t", " ", ": ", "- ", "? ", ",", "[", "]", "{", "}", "{}", "[]", "'", "\"", "\\", "#", "|", "|+2", ">-",
    "&a ", "*a", "<<: ", "!!binary ", "!!str ", "%", "~", "null", "true", "0", "-1", "0x7fffffffffffffff", "1e400", "4294967296",
    "é", "\u{1f600}", "\u{feff}", "\u{85}", "\u{f0041}", "/", "..", ".", "::", "/0", "/33", "0.0.0.0", "fe80::1", "=", "@", "*",
    "$", "$$", "${", "${V", "${V:", "${V%", "${V//", "${#", ":=", "{{", "}}", "{{-", "{% ", " %}", "{#", "if ", "(", ")", "`",
    "data:,", ";base64,", "%4", "-----BEGIN ", "PRIVATE KEY-----", "token=", "$6$", "NODE_IP", "--B\n\n",
];

struct Mutator(ChaCha8Rng);

impl Mutator {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit.max(1)
    }

    fn damage(&mut self, seeds: &[String]) -> Vec<u8> {
        let mut bytes = seeds[self.below(seeds.len())].clone().into_bytes();
        for _ in 0..=self.below(3) {
            let start = self.below(bytes.len());
            let word = bytes[start..].iter().position(|byte| b" ,]}\n".contains(byte)).unwrap_or(0);
            let end = bytes.len().min(start + [0, 1, word, word, self.below(60)][self.below(5)]);
            let other = seeds[self.below(seeds.len())].as_bytes();
            let insertion = match self.below(8) {
                0 => Vec::new(),
                1 => vec![self.below(256) as u8],
                2 => other[self.below(other.len())..].iter().copied().take(self.below(80)).collect(),
                3 => PIECES[self.below(PIECES.len())].repeat(self.below(300)).into(),
                _ => PIECES[self.below(PIECES.len())].into(),
            };
            bytes.splice(start..end, insertion);
        }
        bytes
    }
}

/// `target` says whether the input was accepted. Some must be and some not, or the run shows little.
fn fuzz(cases: u64, seeds: &[String], target: fn(Vec<u8>) -> bool) {
    let setting = |name, default| std::env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let (first, cases) = (setting("CAPILER_FUZZ_SEED", 0), setting("CAPILER_FUZZ_CASES", cases));
    let accepted = (first..first + cases).filter(|&seed| {
        let input = Mutator(ChaCha8Rng::seed_from_u64(seed)).damage(seeds);
        let result = std::panic::catch_unwind(|| target(input.clone()));
        result.unwrap_or_else(|_| panic!("seed {seed} gave this input:\n{}", String::from_utf8_lossy(&input)))
    });
    assert!((1..cases).contains(&(accepted.count() as u64)));
}

fn compiles(sources: Sources) -> bool {
    let result = compile(sources, &Options::new());
    let report = result.as_ref().map_or_else(|report| report, |model| model.report());
    assert_eq!(report.has_errors(), result.is_err());
    drop((report.to_string(), report.to_sarif()));
    for machine in result.iter().flat_map(|model| model.machines().take(8)) {
        // What we write must be readable, whatever went in.
        if let Ok(rendered) = machine.render() {
            inspect("output", rendered.user_data()).unwrap();
        }
    }
    result.is_ok()
}

#[test]
fn manifests() {
    fuzz(600, &[QUICKSTART, PLAIN_VMS, VSPHERE, DCS, HCS, ANY_PROVIDER].map(String::from), |input| {
        let mut sources = Sources::new();
        sources.add("a", input);
        compiles(sources)
    });
}

#[test]
fn substitution() {
    let template =
        small_cluster("", "labels: {a: '${V%.*}', b: '${N:=${V:1:4}}', c: '${V//./-}${V##*[0-9].}', d: 'x${#L}'}${E}");
    fuzz(1500, &[format!("V='v1.34.3'\nexport L=\"é\n\\\"\" # a\nE=\n\u{1}{template}")], |input| {
        let (variables, template) = input.split_at(input.iter().position(|&byte| byte == 1).unwrap_or(0));
        Variables::parse("vars", variables).map_err(|report| report.to_string()).is_ok_and(|variables| {
            let mut sources = Sources::new();
            sources.add_template("a", template.get(1..).unwrap_or_default(), &variables);
            compiles(sources)
        })
    });
}

#[test]
fn inspection() {
    let rendered = |format| {
        let model = try_compile(&small_cluster("", ""), &Options::new().format(format)).unwrap();
        model.slot("c", "w").unwrap().render().unwrap().user_data().to_owned()
    };
    let template = "## template: jinja\n#cloud-config\nhostname: {{ a }}\nusers: [a]\nmounts: [[a]]\nruncmd: [[a, 'token=abcd']]\n\
        write_files:\n- {path: /a, encoding: gz, content: !!binary H4sIAAAAAAAAA0sEAEO+t+gBAAAA}\n";
    let seeds = [
        rendered(Format::CloudConfig),
        rendered(Format::Ignition),
        template.to_owned(),
        format!("Content-Type: multipart/mixed; boundary=B\n\n--B\nA: b\n\n{template}\n--B--"),
        r#"{"ignition": {"version": "2.3.0"}, "storage": {"files": [{"path": "/a", "contents": {"source": "data:,a%20b"}}]}}"#.to_owned(),
        "{kind: Secret, data: {value: I2Nsb3VkLWNvbmZpZwpydW5jbWQ6IFthXQo=}}".to_owned(),
    ];
    fuzz(2000, &seeds, |input| {
        inspect("a", input).map(|found| listed_text(&found)).map_err(|report| report.to_string()).is_ok()
    });
}
