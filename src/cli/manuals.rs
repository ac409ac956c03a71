//! `maze completions` and `maze man`.

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{definition, help, print};

/// Print completions for a shell
#[derive(clap::Args)]
pub struct CompletionArgs {
    /// The shell to complete in
    shell: Shell,
}

/// Print the manual page, with every command
#[derive(clap::Args)]
pub struct ManArgs {}

pub fn completions(args: &CompletionArgs) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition(), "maze", &mut script);
    print::out(String::from_utf8(script)?.trim_end());
    Ok(())
}

pub fn man() -> Result<()> {
    let mut root = definition().disable_help_subcommand(true);
    let mut page = Vec::new();
    root.build();
    let front = Man::new(root.clone());
    for section in
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_description_section]
    {
        section(&front, &mut page)?;
    }
    let mut page = String::from_utf8(page)?;
    for command in help::descendants(&root) {
        let mut own = Vec::new();
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        let manual = Man::new(command);
        for section in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
            Man::render_extra_section,
        ] {
            section(&manual, &mut own)?;
        }
        // The command's sections become the paragraphs of one.
        let own = String::from_utf8(own)?;
        page += &format!(".SH {name}\n");
        page.extend(
            own.lines()
                .filter(|line| !line.contains(".ds Aq"))
                .flat_map(|line| [if line.starts_with(".SH") { ".PP" } else { line }, "\n"]),
        );
    }
    print::out(page.trim_end());
    Ok(())
}
