//! A record of any kind that the history stores.

use serde::Serialize;

use crate::check::pairing;
use crate::check::record::Check;
use crate::drill::record::Drill;
use crate::rate::compare;
use crate::rate::record::Run;
use crate::record::{Engine, Header, TargetSummary, answers};
use crate::{drill, openclaw};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Record {
    Run(Run),
    Check(Check),
    Drill(Drill),
}

impl Record {
    /// None for a record that is damaged, or of a kind that a later release wrote.
    pub(super) fn parse(json: &str) -> Option<Self> {
        let run = serde_json::from_str(json).ok().filter(Run::is_sound).map(Self::Run);
        run.or_else(|| serde_json::from_str(json).ok().map(Self::Check))
            .or_else(|| serde_json::from_str(json).ok().map(Self::Drill))
    }

    pub fn header(&self) -> &Header {
        match self {
            Self::Run(run) => &run.header,
            Self::Check(check) => &check.header,
            Self::Drill(drill) => &drill.header,
        }
    }

    pub fn id(&self) -> &str {
        &self.header().id
    }

    pub fn target(&self) -> TargetSummary {
        let (system, engine) = match self {
            Self::Run(run) => (run.instrument.system.as_str(), &run.instrument.engine),
            Self::Check(check) => (check.system.as_str(), &check.engine),
            Self::Drill(_) => (openclaw::NAME, &Engine::Live),
        };
        TargetSummary::new(system, engine, &self.header().store)
    }

    pub fn into_run(self) -> Option<Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn into_check(self) -> Option<Check> {
        if let Self::Check(check) = self { Some(check) } else { None }
    }

    pub fn into_drill(self) -> Option<Drill> {
        if let Self::Drill(drill) = self { Some(drill) } else { None }
    }

    /// Why `later` cannot be compared with this one, if it cannot.
    pub fn why_incomparable(&self, later: &Self) -> Option<String> {
        let why = match (self, later) {
            (Self::Run(before), Self::Run(after)) => compare::why_incomparable(before, after),
            (Self::Check(before), Self::Check(after)) => pairing::why_incomparable(before, after),
            (Self::Drill(before), Self::Drill(after)) => {
                drill::pairing::why_incomparable(before, after)
            }
            _ => {
                Some("they come from different commands, which measure different things".to_owned())
            }
        };
        let [before, after] = [self, later].map(|record| record.header().answers.as_ref());
        why.or_else(|| answers::why_incomparable(before, after))
    }
}
