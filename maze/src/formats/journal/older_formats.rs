//! Turns a line of any format into today's event, so that nothing else need know of formats 1 and 2.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::model::event::{Event, Finish};
use crate::model::experiment::{Detail, ExperimentId};
use crate::model::origin::Origin;
use crate::model::scale::{Gain, Scale, Value};

/// The fields of a launch over which its origin was spread.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OlderOrigin {
    worker: Option<usize>,
    proposer: String,
    members: Vec<ExperimentId>,
    retry_of: Option<ExperimentId>,
    promise: Option<Gain>,
}

/// `None` for an event that no longer means anything.
pub fn read(line: &[u8]) -> serde_json::Result<Option<Event>> {
    let error = match serde_json::from_slice(line) {
        Ok(Event::Finished(finish)) => return Ok(Some(Event::Finished(with_promise(finish)))),
        Ok(event) => return Ok(Some(event)),
        Err(error) => error,
    };
    let mut fields: Json = serde_json::from_slice(line)?;
    match fields["event"].as_str() {
        // The runs that these refer to are events of their own.
        Some("rechecked" | "unstacked") => Ok(None),
        Some("launched") => {
            let OlderOrigin { worker, proposer, members, retry_of, promise } = OlderOrigin::deserialize(&fields)?;
            let origin = Origin::of(&Detail { worker, proposer, members, retry_of, ..Detail::default() }, promise);
            fields["origin"] = serde_json::to_value(origin)?;
            serde_json::from_value(fields).map(Some)
        }
        _ => Err(error),
    }
}

/// Format 1 has a near miss's gain only in the metric's units.
fn with_promise(mut finish: Box<Finish>) -> Box<Finish> {
    if finish.near_miss && finish.gain.is_none() {
        let metric = &finish.experiment.metric;
        finish.gain = finish.experiment.comparison().map(|found| {
            let values = [Value(found.before), Value(found.after)];
            Scale::of(metric.direction, metric.is_named_like_a_timing(), &values).gain(values[0], values[1])
        });
    }
    finish
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(fields: &str) -> Origin {
        let line = format!(r#"{{"event":"launched","id":4,"run":"main","parent":0,"category":"c","at":1,{fields}}}"#);
        let Ok(Some(Event::Launched(launch))) = read(line.as_bytes()) else { panic!("{line}") };
        launch.origin
    }

    #[test]
    fn an_older_launch_gets_its_origin() {
        assert_eq!(origin(r#""worker":1,"spare":true,"proposer":"claude""#), Origin::Agent { worker: 1 });
        assert_eq!(origin(r#""worker":2,"proposer":"tune""#), Origin::Tuner { worker: 2, promise: None });
        assert_eq!(origin(r#""worker":null,"proposer":"try""#), Origin::Own);
        assert_eq!(
            origin(r#""proposer":"retry","retry_of":3"#),
            Origin::Retry { of: ExperimentId(3), author: None, skips_review: false }
        );
        let bundle = Origin::Bundle { members: vec![ExperimentId(2), ExperimentId(3)], promise: Gain(1.5) };
        assert_eq!(origin(r#""proposer":"bundle","members":[2,3],"promise":1.5"#), bundle);
    }

    #[test]
    fn an_older_step_of_a_side_line_keeps_its_line() {
        let line = br#"{"event":"launched","id":14,"run":"main","parent":0,"category":"c","worker":1,"proposer":"command","at":1,"line":4}"#;
        let Ok(Some(Event::Launched(launch))) = read(line) else { panic!("it does not read") };
        assert_eq!((launch.origin, launch.line), (Origin::Agent { worker: 1 }, Some(ExperimentId(4))));
    }

    #[test]
    fn a_retired_event_is_skipped_and_an_unknown_one_is_an_error() {
        assert!(matches!(read(br#"{"event":"rechecked","id":3}"#), Ok(None)));
        assert!(read(br#"{"event":"levitated"}"#).is_err());
    }
}
