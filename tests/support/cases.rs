//! The proof of a diagnostic code: an input that gives it, and a near miss that gives nothing.

use capiler::{Code, Report};

use super::{codes, diagnose, edit};

pub struct Case {
    code: Code,
    failing: Report,
    near_miss: Report,
}

impl Case {
    /// For reports that take more than a preview to make.
    pub fn new(code: Code, failing: Report, near_miss: Report) -> Self {
        Self { code, failing, near_miss }
    }

    pub fn of(code: Code, failing: &str, near_miss: &str) -> Self {
        Self::new(code, diagnose(failing), diagnose(near_miss))
    }

    /// `manifests` with the first `from` replaced by `failing`, and by `near_miss`.
    #[track_caller]
    pub fn edit(code: Code, manifests: &str, from: &str, failing: &str, near_miss: &str) -> Self {
        Self::of(code, &edit(manifests, from, failing), &edit(manifests, from, near_miss))
    }

    /// The manifests that `make` builds around `failing`, and around `near_miss`.
    pub fn with(code: Code, make: impl Fn(&str) -> String, failing: &str, near_miss: &str) -> Self {
        Self::of(code, &make(failing), &make(near_miss))
    }
}

/// Each failing input gives exactly one diagnostic, with a fix, and each near miss none. The reports
/// go into `snapshots/diagnostics-SUBJECT.snap`, where another test looks for every code.
#[track_caller]
pub fn prove(subject: &str, cases: impl IntoIterator<Item = Case>) {
    let (mut text, mut wrong) = (String::new(), String::new());
    for (index, Case { code, failing, near_miss }) in cases.into_iter().enumerate() {
        let is_helpful = |found: &capiler::Diagnostic| {
            found.help().is_some()
                && (found.line().is_some() || [Code::NoCluster, Code::UnknownUserData].contains(&found.code()))
        };
        if codes(&failing) != [code] || !failing.diagnostics().iter().all(is_helpful) {
            wrong += &format!("case {index}: expected one {code} with a place and a fix, and got:\n{failing}\n\n");
        }
        if !near_miss.diagnostics().is_empty() {
            wrong += &format!("case {index}: expected the near miss of {code} to pass, and got:\n{near_miss}\n\n");
        }
        text += &format!("{failing}\n\n");
    }
    assert!(wrong.is_empty(), "{wrong}");
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("diagnostics-{subject}"), text);
    });
}
