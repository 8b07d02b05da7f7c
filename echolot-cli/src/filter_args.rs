//! The flags that choose among the requests of a run, for `run` and `/run`.

use echolot_core::run::Filter;

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Run only requests with this tag, their own or a folder's; may be repeated
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    tag: Vec<String>,
    /// Leave out requests with this tag; may be repeated
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    exclude_tag: Vec<String>,
    /// Leave out this folder or request; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<String>,
    /// Run only requests with this method; may be repeated
    #[arg(long, value_name = "METHOD", value_delimiter = ',')]
    method: Vec<String>,
}

impl From<FilterArgs> for Filter {
    fn from(args: FilterArgs) -> Self {
        let mut filter = Self::default();
        (filter.tags, filter.excluded_tags) = (args.tag, args.exclude_tag);
        (filter.methods, filter.excluded) = (args.method, args.exclude);
        filter
    }
}
