//! Saving and loading models.

use std::fs;

use sr_io::{load_model, save_model};
use sr_model::{ErrorKind, Model};

fn model() -> Model {
    let json = r#"{"format": 1, "kind": "regression", "target": "y", "columns": ["x"], "levels": {},
        "terms": ["1", "x"], "coefficients": [0.1, 2.0], "std_errors": [0.1, "NaN"], "rows": 9,
        "rss": 1.5, "r2": 0.99, "criterion": "ebic", "score": -12.0, "optimal": true}"#;
    Model::from_json(json).unwrap()
}

#[test]
fn a_saved_model_replaces_the_old_file_and_loads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    fs::write(&path, "old").unwrap();
    save_model(&model(), &path).unwrap();
    assert_eq!(load_model(&path).unwrap().to_json(), model().to_json());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    let check = |error: sr_model::Error, kind, part: &str| {
        let message = error.to_string();
        assert!(message.contains("model.json") && message.contains(part), "{message}");
        assert_eq!(error.kind(), kind);
    };
    check(load_model(&path).unwrap_err(), ErrorKind::Io, "cannot read");
    check(save_model(&model(), path.join("inner")).unwrap_err(), ErrorKind::Io, "cannot write");
    fs::write(&path, "x,y\n").unwrap();
    check(load_model(&path).unwrap_err(), ErrorKind::Data, "not a valid model");
    fs::File::create(&path).unwrap().set_len((64 << 20) + 1).unwrap();
    check(load_model(&path).unwrap_err(), ErrorKind::Data, "64 MiB");
}

#[cfg(unix)]
mod unix {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    use super::*;

    #[test]
    fn permissions_are_ordinary_or_kept() {
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let folder = tempfile::tempdir().unwrap();
        let (path, ordinary) = (folder.path().join("model"), folder.path().join("ordinary"));
        fs::write(&ordinary, "old").unwrap();
        save_model(&model(), &path).unwrap();
        assert_eq!(mode(&path), mode(&ordinary));

        fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        save_model(&model(), &path).unwrap();
        assert_eq!(mode(&path), 0o640);

        fs::set_permissions(&ordinary, PermissionsExt::from_mode(0o444)).unwrap();
        assert!(save_model(&model(), &ordinary).is_err());
        assert_eq!(fs::read_to_string(&ordinary).unwrap(), "old");
    }

    #[test]
    fn a_link_is_followed_whether_or_not_its_target_exists() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("target", &link).unwrap();
        for _ in 0..2 {
            save_model(&model(), &link).unwrap();
            assert!(link.is_symlink());
            load_model(folder.path().join("target")).unwrap();
        }
    }

    #[test]
    fn a_pipe_is_written_to() {
        let (reader, writer) = std::io::pipe().unwrap();
        save_model(&model(), format!("/dev/fd/{}", writer.as_raw_fd())).unwrap();
        drop(writer);
        assert_eq!(std::io::read_to_string(reader).unwrap(), model().to_json());
    }

    #[test]
    fn redirected_output_is_added_to_and_not_replaced() {
        let log = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut log.as_file(), b"log\n").unwrap();
        save_model(&model(), format!("/dev/fd/{}", log.as_raw_fd())).unwrap();
        assert_eq!(fs::read_to_string(&log).unwrap(), format!("log\n{}", model().to_json()));
    }
}
