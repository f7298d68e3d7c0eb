//! `capiler show`.

use capiler::compile;
use serde_json::json;

use crate::arguments::{Output, Show};
use crate::console::{Console, print};
use crate::failure::Outcome;
use crate::{input, items};

pub fn run(arguments: &Show, console: &mut Console) -> Outcome {
    let sources = input::manifests(&arguments.manifests.paths, arguments.manifests.vars.as_deref(), None)?;
    let model = compile(sources, &arguments.manifests.options(arguments.format)?)?;
    console.report(model.report().clone());
    let machine = input::machine(&model, &arguments.machine)?;
    let (listed, name, role, format) =
        (machine.contents(), machine.name(), machine.role().name(), machine.format().name());
    match (&arguments.file, console.output) {
        (Some(path), _) => print(items::file(&listed, path, name)?),
        (None, Output::Json) => print(items::to_json(
            json!({"cluster": machine.cluster(), "name": name, "role": role, "format": format}),
            &listed,
        )),
        (None, _) => {
            let heading = format!("{name}: {role}, {format}, in pool {} of {}", machine.pool(), machine.cluster());
            print(items::table(&heading, &listed))
        }
    }
}
