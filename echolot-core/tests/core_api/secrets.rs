//! Where secret values come from.

use std::sync::Arc;

use echolot_core::secret::{
    Level, NoStore, Redactor, SecretError, Secrets, system_store, variable_for,
};

fn value(secrets: &Secrets, level: &Level, environment: Option<&str>) -> Option<String> {
    let found = secrets.get("id", level, "card-pin", environment);
    found.ok().map(|secret| secret.expose().to_owned())
}

fn with_file(secrets: Secrets, content: impl AsRef<[u8]>) -> Result<Secrets, SecretError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    secrets.with_file(&file)
}

#[test]
fn the_file_beats_variables_which_beat_the_store() {
    let level = Level::Workspace;
    let stored = Secrets::default().with_variables([("ECHOLOT_SECRET_CARD_PIN", "")]);
    stored.set("id", &level, "card-pin", "stored").unwrap();
    assert_eq!(value(&stored, &level, None).unwrap(), "stored");

    let exported = stored.with_variables([
        ("ECHOLOT_SECRET_CARD_PIN", "general"),
        ("ECHOLOT_SECRET_EU_PROD__CARD_PIN", "specific"),
    ]);
    assert_eq!(value(&exported, &level, Some("dev")).unwrap(), "general");
    assert_eq!(
        value(&exported, &level, Some("eu-prod")).unwrap(),
        "specific"
    );

    let filed = with_file(exported, "card-pin=filed").unwrap();
    assert_eq!(value(&filed, &level, Some("eu-prod")).unwrap(), "filed");
    assert!(!format!("{filed:?}").contains("filed"));

    let redactor = Redactor::new();
    filed.teach(&redactor);
    assert_eq!(
        redactor.redact("specific").as_str(),
        "••••••(EU_PROD__CARD_PIN)"
    );
    assert_eq!(variable_for("staffKey", None), "ECHOLOT_SECRET_STAFFKEY");
}

#[test]
fn each_level_and_workspace_has_its_own_value() {
    let secrets = Secrets::default();
    let (folder, request) = (Level::Folder("a".into()), Level::Request("a".into()));
    secrets.set("id", &folder, "card-pin", "1").unwrap();
    secrets.set("other", &request, "card-pin", "2").unwrap();
    assert_eq!(value(&secrets, &request, None), None);

    secrets.copy("id", &folder, &request, "card-pin").unwrap();
    assert!(secrets.remove("id", &folder, "card-pin").unwrap());
    assert_eq!(value(&secrets, &folder, None), None);
    assert_eq!(value(&secrets, &request, None).unwrap(), "1");
}

#[test]
fn errors_name_the_variable_to_export() {
    let level = Level::Environment("prod".into());
    let missing = |secrets: &Secrets| {
        secrets
            .get("id", &level, "token", None)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        missing(&Secrets::default()),
        "the secret `token` has no value; set it, or export ECHOLOT_SECRET_TOKEN"
    );
    let bare = Secrets::new(Arc::new(NoStore::new("no keyring")));
    assert_eq!(
        missing(&bare),
        "the secret `token` has no value (no keyring); export ECHOLOT_SECRET_TOKEN, or add it to .env"
    );
    assert_eq!(
        bare.set("id", &level, "token", "x")
            .unwrap_err()
            .to_string(),
        "cannot store the secret `token`: no keyring; export ECHOLOT_SECRET_PROD__TOKEN instead, or add it to .env"
    );
}

#[test]
fn process_variables_turn_the_keyring_off() {
    for (name, setting) in [("ECHOLOT_KEYCHAIN", "0"), ("CI", "true")] {
        let store = system_store(|wanted| (wanted == name).then(|| setting.to_owned()));
        assert!(store.get("key").unwrap_err().to_string().contains(name));
    }
}

#[test]
fn secrets_files_are_read_as_people_save_them() {
    let read = |content: &[u8]| {
        value(
            &with_file(Secrets::default(), content).unwrap(),
            &Level::Workspace,
            None,
        )
    };
    let utf16: Vec<u8> = "\u{feff}card-pin=a#b=\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in [
        b"card-pin=a#b=".as_slice(),
        b"\xef\xbb\xbf# comment\r\n\r\n  card-pin = a#b=  \r\n",
        b"export ECHOLOT_SECRET_CARD_PIN='a#b=' # comment\rother=1\r",
        b"card-pin=\"a#b=\"\ncard-pin=a#b= # the same\n",
        &utf16,
    ] {
        assert_eq!(read(content).unwrap(), "a#b=");
    }
    assert_eq!(
        read(b"card-pin=\"one\r\n\"t\"wo\"\r\n").unwrap(),
        "one\n\"t\"wo"
    );
    assert_eq!(read(b"card-pin=\n"), None);
}

#[test]
fn a_bad_line_is_named_but_never_quoted() {
    for (content, problem) in [
        (
            "a=1\nhunter2\n",
            ":2: this line is not of the form NAME=value",
        ),
        (
            "token: hunter2==\n",
            ":1: this line is not of the form NAME=value",
        ),
        (
            "a=\"hunter2\nb=2\n",
            ":1: the value's opening \" is never closed",
        ),
        (
            "a=hunter2\na=2\n",
            ":2: `a` is set again, to another value; remove one of the two lines",
        ),
    ] {
        let error = with_file(Secrets::default(), content)
            .unwrap_err()
            .to_string();
        assert!(
            error.ends_with(problem) && !error.contains("hunter2"),
            "{error}"
        );
    }
}
