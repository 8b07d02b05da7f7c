//! Making, moving, copying, deleting and restoring requests and folders.

use echolot_core::secret::{Level, Secrets};
use echolot_core::send::Engine;
use echolot_core::workspace::*;
use echolot_testkit::Scratch;
use proptest::prelude::*;

use crate::workspace_files::{open, path};

const USES_LOGIN: &str = "[[headers]]\nname = \"X-Id\"\nvalue = \"{{$responseJSONPath('auth/login', '$.id')}}\" # from login";

fn shop() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("requests/_folder.toml", "echolot = 1\norder = [\"orders\", \"auth\"]\n")
        .write("requests/auth/_folder.toml", "echolot = 1\nname = \"Auth\"\norder = [\n  \"login\",\n  # Last.\n  \"logout\",\n]\n")
        .json_request("auth/login", "POST", "x", "{}\r\n", "[[variables]]\nname = \"pin\"\nsecret = true")
        .write("requests/auth/login.test.js", "check()")
        .request("auth/logout", "POST", "x", USES_LOGIN)
        .request("auth/login-2", "POST", "x", "")
        .json_request("orders/create", "POST", "x", "{{$responseBody(\"auth/login\")}} {{$responseBody('auth/login-2')}}", "")
        .write("flows/f.flow.toml", "echolot = 1\n[[blocks]]\ntitle = \"auth/login\"\n[blocks.settings]\nrequest = \"auth/login\"\n");
    scratch
}

fn tree(workspace: &Workspace) -> String {
    let items = workspace.walk(&ItemPath::root()).unwrap();
    items
        .iter()
        .map(|item| item.path.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

fn to(folder: &str) -> Destination {
    let mut destination = Destination::default();
    destination.folder = Some(path(folder));
    destination
}

#[test]
fn a_rename_takes_siblings_order_and_references_along() {
    let scratch = shop();
    let workspace = open(&scratch);
    let item = workspace.locate("auth/login").unwrap();
    workspace
        .edit("", |draft| draft.rename(&item, "Sign in"))
        .unwrap();

    assert_eq!(
        tree(&workspace),
        "orders orders/create auth auth/sign-in auth/logout auth/login-2"
    );
    assert_eq!(
        workspace.request(&path("auth/sign-in")).unwrap().name,
        "Sign in"
    );
    assert_eq!(scratch.read("requests/auth/sign-in.body.json"), "{}\r\n");
    assert_eq!(scratch.read("requests/auth/sign-in.test.js"), "check()");
    assert!(
        ["req.toml", "body.json", "test.js"]
            .iter()
            .all(|end| !scratch.exists(format!("requests/auth/login.{end}")))
    );
    assert!(
        scratch
            .read("requests/auth/_folder.toml")
            .ends_with("[\n  \"sign-in\",\n  # Last.\n  \"logout\",\n  \"login-2\",\n]\n")
    );
    assert!(
        scratch
            .read("requests/auth/logout.req.toml")
            .contains("('auth/sign-in', '$.id')}}\" # from login")
    );
    assert_eq!(
        scratch.read("requests/orders/create.body.json"),
        "{{$responseBody(\"auth/sign-in\")}} {{$responseBody('auth/login-2')}}"
    );
    assert!(
        scratch
            .read("flows/f.flow.toml")
            .ends_with("title = \"auth/login\"\n[blocks.settings]\nrequest = \"auth/sign-in\"\n")
    );
}

#[tokio::test]
async fn a_moved_folder_keeps_its_files_references_and_stored_secrets() {
    let scratch = shop();
    scratch.write("requests/auth/photo.bin", [0xff, 0]).request(
        "upload",
        "PUT",
        "x",
        "[body]\nstream-from = \"requests/auth/photo.bin\"",
    );
    std::fs::create_dir(scratch.root().join("requests/auth/empty")).unwrap();
    let (workspace, secrets) = (open(&scratch), Secrets::default());
    secrets
        .set(
            workspace.id(),
            &Level::Request("auth/login".into()),
            "pin",
            "90210",
        )
        .unwrap();
    let engine = Engine::builder(workspace.clone())
        .secrets(secrets)
        .build()
        .unwrap();

    let (item, mut draft) = (workspace.locate("auth").unwrap(), workspace.draft());
    assert!(matches!(
        draft.move_item(&item, &to("auth/empty")),
        Err(WorkspaceError::BadEdit(_))
    ));
    draft.move_item(&item, &to("v1")).unwrap();
    let changes = draft.finish("").unwrap();
    assert!(!changes.is_destructive());
    engine.apply(changes).await.unwrap();

    assert_eq!(
        tree(&workspace),
        "orders orders/create upload v1 v1/auth v1/auth/login v1/auth/logout v1/auth/empty v1/auth/login-2"
    );
    assert!(!scratch.exists("requests/auth") && scratch.exists("requests/v1/auth/photo.bin"));
    assert!(
        scratch
            .read("requests/upload.req.toml")
            .contains("\"requests/v1/auth/photo.bin\"")
    );
    assert!(
        scratch
            .read("requests/v1/auth/logout.req.toml")
            .contains("'v1/auth/login'")
    );
    let pin = engine.secrets().get(
        workspace.id(),
        &Level::Request("v1/auth/login".into()),
        "pin",
        None,
    );
    assert_eq!(pin.unwrap().expose(), "90210");
}

#[test]
fn a_copied_folder_refers_to_its_own_requests() {
    let scratch = shop();
    let workspace = open(&scratch);
    let item = workspace.locate("auth").unwrap();
    let copy = workspace
        .edit("", |draft| draft.duplicate(&item, &Destination::default()))
        .unwrap();
    assert_eq!(
        (copy.as_str(), &*workspace.folder(&copy).unwrap().name),
        ("auth-copy", "Auth copy")
    );
    assert!(
        scratch
            .read("requests/auth-copy/logout.req.toml")
            .contains("'auth-copy/login'")
    );
    assert!(
        scratch
            .read("requests/auth/logout.req.toml")
            .contains("'auth/login'")
    );
}

#[test]
fn what_is_deleted_comes_back_in_its_place() {
    let scratch = shop();
    let workspace = open(&scratch);
    let before = tree(&workspace);
    let login = workspace.locate("auth/login").unwrap();
    assert_eq!(
        workspace.references_to(&login).unwrap(),
        [
            "requests/auth/logout.req.toml",
            "requests/orders/create.body.json",
            "flows/f.flow.toml"
        ]
    );
    for name in ["auth/login", "orders"] {
        workspace
            .edit("", |draft| draft.trash(&workspace.locate(name)?))
            .unwrap();
    }
    assert_eq!(tree(&workspace), "auth auth/logout auth/login-2");
    assert!(!scratch.exists("requests/auth/login.test.js"));

    scratch.request("orders", "GET", "x", "");
    assert!(matches!(
        workspace.draft().restore("orders"),
        Err(WorkspaceError::BadEdit(_))
    ));
    std::fs::remove_file(scratch.root().join("requests/orders.req.toml")).unwrap();
    for name in ["auth/login", "orders"] {
        workspace.edit("", |draft| draft.restore(name)).unwrap();
    }
    assert_eq!(
        (tree(&workspace), workspace.trash().unwrap()),
        (before, vec![])
    );
    assert_eq!(scratch.read("requests/auth/login.test.js"), "check()");
}

#[test]
fn a_new_item_never_adopts_other_files() {
    let scratch = Scratch::new();
    scratch
        .write("requests/list.pre.js", "orphan()")
        .write("requests/List-2/_folder.toml", "");
    let made = open(&scratch).edit("", |draft| {
        draft.create_request(&ItemPath::root(), &Request::http("List", "GET", "x"))
    });
    assert_eq!(made.unwrap(), path("list-3"));
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(48))]

    /// Any moves, all in one draft, lose no request and leave every reference pointing at its own.
    #[test]
    fn moves_keep_references_right(moves in prop::collection::vec((0..99_usize, 0..99_usize, prop::option::of("[ab]|login"), prop::option::of(0..3_usize)), 1..5)) {
        fn walk(draft: &mut Draft, folder: &ItemPath) -> Vec<Item> {
            let children = draft.children(folder).unwrap().into_iter();
            children.flat_map(|it| [if it.is_folder() { walk(draft, &it.path) } else { vec![] }, vec![it]].concat()).collect()
        }
        let scratch = shop();
        let workspace = open(&scratch);
        let mut draft = workspace.draft();
        for (item, folder, name, position) in moves {
            let items = walk(&mut draft, &ItemPath::root());
            let item = &items[item % items.len()];
            let folders = items.iter().filter(|it| it.is_folder() && !it.path.starts_with(&item.path));
            let folders: Vec<_> = folders.map(|it| it.path.clone()).chain([ItemPath::root()]).collect();
            let mut to = Destination::default();
            (to.folder, to.name, to.position) = (Some(folders[folder % folders.len()].clone()), name, position);
            draft.move_item(item, &to).unwrap();
        }
        let mut drafted = walk(&mut draft, &ItemPath::root());
        workspace.apply(&draft.finish("").unwrap()).unwrap();

        prop_assert_eq!(&walk(&mut workspace.draft(), &ItemPath::root()), &drafted);
        prop_assert_eq!(drafted.len(), 6);
        drafted.retain(|item| !item.is_folder());
        let requests: Vec<_> = drafted.iter().map(|item| (&item.path, workspace.request(&item.path).unwrap())).collect();
        let login = requests.iter().find(|(_, it)| !it.scripts.is_empty()).unwrap().0;
        let header = requests.iter().find_map(|(_, it)| it.headers.first()).unwrap();
        prop_assert_eq!(&header.value, &format!("{{{{$responseJSONPath('{login}', '$.id')}}}}"));
    }
}

#[test]
fn hundreds_of_requests_of_one_name_are_numbered_moved_trashed_and_restored() {
    let scratch = Scratch::new();
    let workspace = open(&scratch);
    let request = |number| Request::http("Get", "GET", format!("{{{{base}}}}/{number}"));
    let made = workspace.edit("Add", |draft| {
        let folder = draft.create_folder(&ItemPath::root(), &Folder::new("Old"))?;
        (1..=300).try_for_each(|number| draft.create_request(&folder, &request(number)).map(drop))
    });
    made.unwrap();
    let holds_all = |folder: &str| {
        let read = |slug: &str| scratch.read(format!("requests/{folder}/{slug}.req.toml"));
        assert!(read("get").contains("}}/1\""));
        (2..=300).for_each(|n| assert!(read(&format!("get-{n}")).contains(&format!("}}/{n}\""))));
    };
    holds_all("old");

    let old = workspace.locate("old").unwrap();
    (workspace.edit("Rename", |draft| draft.rename(&old, "New"))).unwrap();
    holds_all("new");
    let new = workspace.locate("new").unwrap();
    workspace.edit("Trash", |draft| draft.trash(&new)).unwrap();
    assert!(!scratch.exists("requests/old") && !scratch.exists("requests/new"));
    (workspace.edit("Restore", |draft| draft.restore("new"))).unwrap();
    holds_all("new");

    // A number that becomes free is used again.
    let (folder, second) = (new.path, workspace.locate("new/get-2").unwrap());
    let paths = workspace.edit("Replace", |draft| {
        let last = draft.create_request(&folder, &request(0))?;
        draft.trash(&second)?;
        Ok([last, draft.create_request(&folder, &request(0))?])
    });
    assert_eq!(
        paths.unwrap().map(|it| it.to_string()),
        ["new/get-301", "new/get-2"]
    );
}
