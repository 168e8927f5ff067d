use schemars::JsonSchema;
use serde::Deserialize;

use crate::changes::Draft;
use crate::changes::connector_offsets::plan::{Wanted, plan, read_file};
use crate::context::{Context, Halt};
use crate::evidence::connectors::{status, workers};
use crate::evidence::selection;
use crate::model::plan::TARGET;
use crate::model::words::code;
use crate::runbook::spec::{Purpose, Role};
use crate::steps::Step;
use crate::steps::arguments::{Consent, Validity};
use crate::steps::reset_target::ResetTarget;

/// Plans to stop a connector, back up and change its offsets, and put it back in the state that it
/// was in. A sink takes any one target. A source takes `file`, or `to_earliest`, which removes all
/// its offsets.
#[derive(Deserialize, JsonSchema)]
pub struct ResetConnectorOffsets {
    /// The connector.
    connector: String,
    /// Of a sink, each as `orders` or `orders:0,2`; every partition that has an offset if not given.
    #[serde(default)]
    topics: Vec<String>,
    #[serde(flatten)]
    target: ResetTarget,
    /// JSON as Connect's `GET /connectors/NAME/offsets` gives it. An `offset` of null removes one.
    #[schemars(extend("purpose" = Purpose::File))]
    file: Option<String>,
    #[serde(flatten)]
    consent: Consent,
    #[serde(flatten)]
    validity: Validity,
}

impl Step for ResetConnectorOffsets {
    const KIND: &str = "reset_connector_offsets";
    const ROLE: Role = Role::Plans;
    const ONE_OF: &[&[&str]] = &[&ResetTarget::keys_and("file")];
    type Output = Draft;

    fn run(self, cx: &mut Context) -> Result<Draft, Halt> {
        let (name, topics) = (&self.connector, &self.topics);
        let wanted = match &self.file {
            Some(file) => Wanted::Listed(read_file(cx, file)?),
            None => {
                let workers = workers(cx)?;
                // This names a connector that is spelt alike.
                status(cx, name)?;
                let group = workers.sink_group(name, cx.within()?)?;
                Wanted::Target {
                    strategy: self
                        .target
                        .strategy(cx, &[group.unwrap_or_else(|| name.clone())])?,
                    topics: selection::parse(topics).map_err(Halt::bad_input)?,
                    allow_loss: self.consent.is_given(cx),
                }
            }
        };
        let is_file = !matches!(&wanted, Wanted::Target { strategy, .. } if !strategy.is_file());
        if is_file && !topics.is_empty() {
            return Err(Halt::BadInput(
                "every entry of a file counts, so leave out `topics`".into(),
            ));
        }
        let mut draft = plan(cx, name, &wanted, None)?;
        let target = self
            .file
            .map(|it| format!("{TARGET}the offsets in {}.", code(it)));
        draft.remarks.splice(..0, target);
        Ok(self.validity.of(draft))
    }
}
