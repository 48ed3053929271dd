//! Random text for the parsers. Quantities, Prometheus's text format and its histograms have theirs beside the code.

use std::fs;

use ballonet::crd::{Period, Span};
use ballonet::intent::Manifests;
use ballonet::libvirt::Definition;
use ballonet::record::Line;
use ballonet::units::{GIB, Seconds};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::bench::{Bench, EVERYTHING, LATENCY, record, sla};
use crate::binary::{Folder, in_repository};

const DOMAIN: &str = "<domain type='kvm'><memory>4194304</memory><currentMemory>2097152</currentMemory>
    <vcpu current='2'>4</vcpu><vcpus><vcpu enabled='yes' hotpluggable='yes'/></vcpus><devices>
    <disk device='disk'><target dev='vda'/><iotune><total_iops_sec>500</total_iops_sec></iotune></disk>
    <memballoon model='virtio'><stats period='2'/></memballoon></devices><metadata>
    <note xmlns='https://ballonet.dev/xmlns/note' version='1'>{\"sla\":\"a/b\",\"original\":{\"vda/iops\":9}}</note>
    </metadata></domain>";

/// Replaces some of a text's words.
fn mutate(text: &str, edits: &[(Index, String)]) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '.';
    let mut pieces: Vec<String> = text.split_inclusive(|c| !is_word(c)).map(String::from).collect();
    for (index, word) in edits {
        let piece = index.get_mut(&mut pieces);
        *piece = format!("{word}{}", piece.trim_start_matches(is_word));
    }
    pieces.concat()
}

fn edits() -> impl Strategy<Value = Vec<(Index, String)>> {
    let word = "-?[0-9]{0,22}(e[0-9]{1,3})?(%|Gi|Ei|m|h)?|null|\\.nan|\\.inf|\\[\\]|\\{\\}|[&*!|>:é\t\n-]{1,3}";
    prop::collection::vec((any::<Index>(), word), 1..3)
}

proptest! {
    #![proptest_config(crate::seeded(1000))]
    #[test]
    fn hours_are_refused_or_leave_exactly_the_rest_of_the_day(
        from in "[0-2]?[0-9]:[0-6][0-9]|24:00|\\PC{0,5}",
        to in "[0-2]?[0-9]:[0-6][0-9]|24:00|\\PC{0,5}",
        second in 0..4_000_000_000i64,
    ) {
        let (there, back) = (format!("{from}-{to}"), format!("{to}-{from}"));
        let time_zone = Some("Australia/Lord_Howe");
        let periods = [&there, &back].map(|hours| Period { hours: Some(hours), time_zone, ..Period::default() });
        let moment = Timestamp::from_second(second).unwrap();
        let [is_inside, is_outside] = periods.each_ref().map(|period| period.contains(moment));
        match periods[0].ends() {
            Ok((from, to)) if from == to => prop_assert!(is_inside),
            Ok(_) => prop_assert_ne!(is_inside, is_outside),
            Err(why) => prop_assert!(!is_inside && why.contains(&there)),
        }
    }

    #[test]
    fn a_duration_is_in_range_or_refused(text in "-?([0-9.]{1,20}(h|m|s|ms|d|)){1,3}|\\PC{0,6}") {
        match Span(text.as_str().into()).within(Seconds(1.0), Seconds::hours(24.0)) {
            Ok(span) => prop_assert!((1.0..=86_400.0).contains(&span.0)),
            Err(why) => prop_assert!(why.starts_with(&text)),
        }
    }

    #[test]
    fn a_mangled_manifest_is_read_or_refused_with_a_place_in_its_file(edits in edits()) {
        let text = mutate(&fs::read_to_string(in_repository("manifests/examples/full.yaml")).unwrap(), &edits);
        let folder = Folder::new();
        let manifests = Manifests::read(&[folder.write("full.yaml", &text)], true);
        prop_assert!(manifests.objects > 0 || !manifests.errors.is_empty());
        for error in manifests.errors {
            prop_assert!(error.line.is_some_and(|line| line as usize <= text.lines().count() + 1), "{error}\n{text}");
        }
    }

    #[test]
    fn a_mangled_line_is_refused_or_decided_within_the_bounds(edits in edits(), mangled in 0..3usize) {
        let manifests = sla("web", &format!("mode: Apply, {LATENCY}, {EVERYTHING}"));
        let mut lines = record(&manifests, &["web"], 3);
        lines[mangled] = mutate(&lines[mangled], &edits);
        let mut player = Bench::of(&manifests, Vec::new()).player;
        for line in lines.iter().filter_map(|line| serde_json::from_str::<Line>(line).ok()) {
            for change in player.play(line).unwrap().1.iter().flat_map(|decision| &decision.changes) {
                prop_assert!(change.to >= 1.0 && change.to <= change.from.max(8.0 * GIB), "{change}");
            }
        }
    }

    #[test]
    fn a_mangled_definition_is_refused_or_consistent(edits in edits()) {
        match Definition::parse(&mutate(DOMAIN, &edits), 2) {
            Ok(definition) => prop_assert!(definition.boot_vcpus <= definition.plugged_vcpus),
            Err(error) => prop_assert!(error.to_string().starts_with("the domain's XML")),
        }
    }
}
