use lagbook::internals::app::library::BUILT_IN;

use crate::cli::Desk;

#[test]
fn every_built_in_is_listed_and_prints_as_a_file_that_passes_check() {
    let desk = Desk::new();
    let listing = desk.line("runbooks");
    for (name, text) in BUILT_IN {
        listing.exits(0).says(name);
        assert_eq!(desk.run(&["runbooks", name]).exits(0).stdout, *text);
        desk.write("copy.yaml", text);
        desk.line("check copy.yaml").exits(0);
    }
    desk.line("runbooks reset-ofsets")
        .exits(2)
        .says("did you mean `reset-offsets`");
}

#[test]
fn the_teams_runbooks_are_listed_and_a_faulty_one_hides_no_other() {
    let desk = Desk::new();
    desk.write(
        ".config/lagbook/config.yaml",
        "version: 1\nprofiles:\n  prod:\n    runbooks: team\n",
    );
    desk.write(".config/lagbook/team/broken.yaml", "steps: 1");
    desk.write(
        ".config/lagbook/team/ours.yaml",
        "version: 1\ndescription: Ours.\ninputs: { n: { type: integer, default: 1 }, g: string \
         }\nsteps: [{ note: a }]",
    );
    desk.line("runbooks --profile prod")
        .exits(0)
        .says("(the team's): Ours. Inputs: g, [n].")
        .says("It has faults");
    assert_eq!(
        desk.json("runbooks ours --profile prod")
            .exits(0)
            .at("/inputs/0/default"),
        1
    );
    desk.line("check ours --profile prod").exits(0);
}
