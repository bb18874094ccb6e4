//! Two checks side by side.

use super::pairing::{CheckComparison, Moved};
use super::wording::percent;
use crate::record::{ChangedSetting, Verdict};
use crate::text::format;
use crate::view::{self, Document, HOW_INTERVALS_READ, Interval, Intervals};

const MOST_ON_SCREEN: usize = 8;

pub fn movement(comparison: &CheckComparison) -> String {
    let (gained, lost) = (comparison.gained.len(), comparison.lost.len());
    let verdict = match comparison.verdict {
        Verdict::Worse if comparison.explained_by_ageing => ", which ageing explains",
        Verdict::Worse => ", which is worse",
        Verdict::Better => ", which is better",
        _ if gained == lost => "",
        _ => ", which could be chance",
    };
    let changed = Some(ChangedSetting::describe(&comparison.settings_changed))
        .filter(|changed| !changed.is_empty());
    let changed = changed.map(|changed| format!(" Changed: {changed}.")).unwrap_or_default();
    let answers = comparison
        .answers
        .as_ref()
        .map(|paired| format!(" {}", crate::answers::wording::paired(paired)));
    format!("{gained} gained and {lost} lost{verdict}.{changed}{}", answers.unwrap_or_default())
}

fn list(document: &mut Document, name: &str, moved: &[Moved]) {
    let ids: Vec<_> = moved.iter().take(MOST_ON_SCREEN).map(|item| item.id.as_str()).collect();
    let more = moved.len() - ids.len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    if !moved.is_empty() {
        document
            .screen_only(|screen| _ = screen.item(format!("{name}: "), ids.join(", ") + &more))
            .page_only(|page| {
                _ = page
                    .heading(name)
                    .items("- ", moved.iter().map(|item| item.id.clone()))
                    .hint("The history keeps no question. `explain ID` shows one.")
            });
    }
}

pub fn document(comparison: &CheckComparison) -> Document {
    let CheckComparison { before, after, questions, .. } = comparison;
    let sides = [("before", before), ("after", after)];
    let row = |(name, side): (&str, &super::pairing::Side)| {
        let found = format!("{} ({})", side.found.count, percent(side.found.estimate.mean));
        let system = crate::systems::title(&side.system).to_owned();
        [
            name.to_owned(),
            side.run_id.clone(),
            system,
            view::time(side.time),
            found,
            format::number(side.shown_chars as usize),
        ]
    };
    let [earlier, later] = [before, after].map(|side| side.time.strftime("%Y-%m-%d %H:%M"));
    let mut document = Document::new(format!(
        "The check of {later} against that of {earlier}: {}",
        comparison.verdict.words()
    ));
    let shares =
        sides.map(|(name, side)| Interval::new(name, side.found.to_string(), side.found.estimate));
    document
        .lead(format!(
            "On the {} that they share: {}",
            format::count(*questions, "question"),
            movement(comparison)
        ))
        .gap()
        .table(&["", "check", "system", "time", "found", "characters"], sides.map(row))
        .gap()
        .page_only(|page| {
            _ = page.hint(HOW_INTERVALS_READ).intervals(Intervals::scores(["", "", ""], shares))
        });
    list(&mut document, "Gained", &comparison.gained);
    list(&mut document, "Lost", &comparison.lost);
    document
}
