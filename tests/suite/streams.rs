//! Rows that are never in memory together, against the same rows in one table.

use std::fmt::Write;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use flate2::{Compression, read::GzEncoder};
use sr_engine::internal::open_stream;
use sr_engine::{
    Library, Missing, Regression, Report, Result, RowMoments, RowStream, Strategy, Table,
    TableReader,
};

use crate::backends::{adapter, cpu};
use crate::data::{Design, linear, noise, table};

/// The same models, with numbers that differ by no more than the share `tolerance`.
pub fn assert_alike(found: &Report, expected: &Report, tolerance: f64) {
    let counts = |report: &Report| {
        (report.rows(), report.candidates(), report.models().len(), report.best().size())
    };
    assert_eq!(counts(found), counts(expected));
    for (a, b) in found.models().iter().zip(expected.models()) {
        assert_eq!((a.terms(), a.is_optimal()), (b.terms(), b.is_optimal()));
        let numbers = |model: &sr_engine::Model| {
            [model.coefficients(), model.std_errors(), &[model.rss(), 1.0 - model.r2()]].concat()
        };
        for (x, y) in numbers(a).into_iter().zip(numbers(b)) {
            assert!((x - y).abs() <= tolerance * y.abs(), "{x} is not {y} in {a}");
        }
    }
}

/// 3,000 rows that `row` writes from their number and two inputs, under `header`.
fn text(header: &str, row: impl Fn(usize, f64, f64, f64) -> String) -> String {
    let (mut random, mut text) = (Rng::with_seed(1), header.to_owned());
    for number in 0..3000 {
        let (a, b) = (1.0 + random.f64(), 4.0 * random.f64());
        let y = 2.0 + 3.0 * a * b + 0.1 * noise(&mut random);
        write!(text, "{}", row(number, a, b, y)).unwrap();
    }
    text
}

/// The fits of a file in parts of 2 KB, and in memory.
fn both_ways(regression: &Regression, bytes: &[u8]) -> [Result<Report>; 2] {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (reader, regression) = (TableReader::new(), regression.clone().max_terms(4));
    let streamed =
        open_stream(&reader, file.path(), 2000).and_then(|(rows, _)| regression.fit_stream(&rows));
    [streamed, reader.open(&file).and_then(|table| regression.fit(&table))]
}

#[test]
fn a_file_in_any_dress_gives_the_models_and_warnings_of_its_table() {
    let site = |row: usize| ["west", "north", "east"][(row % 2) * (1 + row / 2500)];
    let files = [
        text("a,b,y\n", |_, a, b, y| format!("{a},{b:e},{y}\n")),
        text("a,b,y", |_, a, b, y| format!("\r\n{a},{b},{y}")),
        text("a,b,y\r", |_, a, b, y| format!("{a},{b},{y}\r")),
        text("\u{feff}# A title\n,a,b,y,\n", |row, a, b, y| format!("{row},{a},{b},{y},\n")),
        text("a   b   y\n", |_, a, b, y| format!("  {a}   {b}  {y}\n")),
        text("a;b;y\n", |_, a, b, y| format!("{a:.3};{b};{y}\n").replace('.', ",")),
        text("a,b,y\n", |_, a, b, y| format!("{a:.3},{b:.3},{y:.3}\n")),
        // Gaps, a level that sorts first and comes late, and a column that begins late.
        text("a,b,y\n", |row, a, b, y| {
            format!("{a},{},{y}\n", if row % 700 > 400 { "NA".to_owned() } else { b.to_string() })
        }),
        text("a,site,y\n", |row, a, _, y| {
            format!("{a},{},{}\n", site(row), y + 9.0 * f64::from(site(row) == "east"))
        }),
        text("a,b,y\n", |row, a, b, y| {
            format!("{a},{},{y}\n", if row < 2000 { String::new() } else { b.to_string() })
        }),
        text("id,day,a,y\n", |row, a, _, y| format!("{row},2024-01-{},{a},{y}\n", 1 + row / 100)),
        // A name that suggests an identifier, above what turns out to be a current.
        text("Id,a,y\n", |row, a, b, y| format!("{},{a},{y}\n", if row < 2500 { 0.0 } else { b })),
        // Labels whose 65th level comes late.
        text("lot,a,y\n", |row, a, _, y| format!("L{},{a},{y}\n", row / 45)),
        // Magnitudes that change on the way.
        text("a,b,y\n", |row, a, b, y| {
            format!("{a},{:e},{y}\n", b * if row > 2000 { 1e130 } else { 1e-130 })
        }),
    ];
    for (number, text) in files.iter().enumerate() {
        let [streamed, held] = both_ways(&Regression::new("y"), text.as_bytes())
            .map(|fit| fit.unwrap_or_else(|error| panic!("{number}: {error}")));
        assert_alike(&streamed, &held, 1e-10);
        // A stream sees a pattern only in its first rows.
        let [streamed, held] = [&streamed, &held].map(|report| {
            let all = report.diagnostics().iter();
            let others = all.filter(|found| found.code() != sr_engine::DiagnosticCode::LackOfFit);
            others.map(|found| found.message()).collect::<Vec<_>>()
        });
        assert_eq!(streamed, held, "{number}");
    }
}

#[test]
fn a_gzip_file_is_streamed_and_a_cut_one_refused() {
    let text = text("a,b,y\n", |_, a, b, y| format!("{a},{b},{y}\n"));
    let mut packed = Vec::new();
    GzEncoder::new(text.as_bytes(), Compression::fast()).read_to_end(&mut packed).unwrap();
    let [_, plain] = both_ways(&Regression::new("y"), text.as_bytes()).map(Result::unwrap);
    for report in both_ways(&Regression::new("y"), &packed) {
        assert_alike(&report.unwrap(), &plain, 1e-10);
    }
    for report in both_ways(&Regression::new("y"), &packed[..packed.len() - 2000]) {
        assert!(report.unwrap_err().to_string().contains("damaged or cut short"));
    }
}

#[test]
fn a_late_spelling_of_a_level_gets_the_warning_of_its_table() {
    let version = |row: usize| if row < 2500 { ["1.1", "1.2"][row % 2] } else { "1.10" };
    let text = text("version,a,y\n", |row, a, _, y| format!("{},{a},{y}\n", version(row)));
    let regression = Regression::new("y").categorical(["version"]);
    let [streamed, held] = both_ways(&regression, text.as_bytes()).map(Result::unwrap);
    assert!(held.warnings().concat().contains("1.10"), "{:?}", held.warnings());
    assert_eq!(streamed.warnings(), held.warnings());
}

#[test]
fn a_stream_that_cannot_tell_an_index_from_a_feature_names_the_setting() {
    let text = text("index,a,y\n", |row, a, _, y| format!("{},{a},{y}\n", row * 7 % 3000));
    let [streamed, held] = both_ways(&Regression::new("y"), text.as_bytes());
    assert!(held.unwrap().warnings().concat().contains("numbers the rows"));
    assert_eq!(streamed.unwrap_err().setting(), Some("ignore"));
}

#[test]
fn weights_faulty_terms_and_cells_over_several_lines_keep_their_places() {
    let text = text("a,b,note,w,y\n", |row, a, b, y| {
        format!("{},{b},\"one\ntwo\",{},{y}\n", if row == 2345 { -a } else { a }, row % 5)
    });
    let regression = Regression::new("y")
        .library(Library::new().term("log(a+b*0)"))
        .weights("w")
        .ignore(["note"]);
    let [streamed, held] =
        both_ways(&regression, text.replace(",0,", ",1,").as_bytes()).map(Result::unwrap);
    assert_alike(&streamed, &held, 1e-10);
    assert!(streamed.warnings().concat().contains("(at line 4692)"), "{:?}", streamed.warnings());
    let [streamed, held] = both_ways(&regression, text.as_bytes()).map(Result::unwrap);
    assert_alike(&streamed, &held, 1e-10);
    assert!(streamed.warnings().contains(&"dropped 600 rows of weight 0".to_owned()));
}

#[test]
fn a_bad_line_far_into_a_file_gets_the_error_of_its_table() {
    for bad in ["1,oops,3", "1,2", "1,2,3,4", "1,inf,3", "1,,3", "1,\"2,3", "1,2\0,3", "1,2.5.1,3"]
    {
        let text = text("a,b,y\n", |row, a, b, y| {
            if row == 2900 { format!("{bad}\n") } else { format!("{a},{b},{y}\n") }
        });
        let [streamed, held] =
            both_ways(&Regression::new("y").missing(Missing::Error), text.as_bytes());
        let message = streamed.unwrap_err().to_string();
        assert!(message.starts_with(&held.unwrap_err().to_string()), "{message}");
        assert!(message.contains("line 2902"), "{message}");
    }
}

#[test]
fn a_decimal_mark_that_shows_late_is_an_error_and_no_misreading() {
    // The cells of the first part, of a middle one and of a late one.
    for cells in [
        ["1.234", "1.234", "1.234,5"],
        ["7", "13.000", "1.033.001"],
        ["7", "300.5", "300,5"],
        ["7,5", "7,5", "300.5"],
    ] {
        let cell =
            |row: usize| cells[usize::from(row / 100 == 15) + 2 * usize::from(row / 100 == 29)];
        let text = text("a\tb\ty\n", |row, _, b, y| format!("{}\t{b}\t{y}\n", cell(row)));
        let [streamed, _] = both_ways(&Regression::new("y"), text.as_bytes());
        assert!(streamed.unwrap_err().to_string().contains("--decimal"), "{cells:?}");
    }
}

#[test]
fn parts_in_two_encodings_do_not_make_two_levels() {
    let city = |row: usize| if row > 1200 && row % 2 == 1 { "Zürich" } else { "Bern" };
    let text = text("a,site,y\n", |row, a, _, y| format!("{a},{},{y}\n", city(row)));
    let legacy: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let [streamed, held] = both_ways(&Regression::new("y"), &legacy).map(Result::unwrap);
    assert_alike(&streamed, &held, 1e-10);
    let [mixed, _] =
        both_ways(&Regression::new("y"), &[text.as_bytes(), b"1,Z\xfcrich,2\n"].concat());
    assert!(mixed.unwrap_err().to_string().contains("partly in one encoding"));
}

#[test]
fn a_warning_that_every_part_repeats_hides_no_other() {
    let text = text("a,id,y\n", |row, a, _, y| {
        format!("{a},n{row},{y}\n{}", if row % 9 == 0 { "\n" } else { "" })
    });
    let [streamed, held] = both_ways(&Regression::new("y"), text.as_bytes()).map(Result::unwrap);
    let [blank, left_out] = streamed.warnings() else { panic!("{:?}", streamed.warnings()) };
    assert!(blank.contains("blank row on line 3 ") && blank.ends_with("later parts"), "{blank}");
    assert_eq!(left_out, &held.warnings()[1]);
}

#[test]
fn lines_are_counted_through_inch_marks_and_mixed_line_ends() {
    let text = text("a,note,y\n", |row, a, _, y| {
        let (note, end) = (
            if row % 700 == 5 { "5\" pipe" } else { "\"a\n\"\"b\"" },
            ["\n", "\r", "\r\n", "\r\r\n"][row % 4],
        );
        if row == 2990 { format!("bad,,1{end}") } else { format!("{a},{note},{y}{end}") }
    });
    let [streamed, held] = both_ways(&Regression::new("y").ignore(["note"]), text.as_bytes());
    let (streamed, held) = (streamed.unwrap_err().to_string(), held.unwrap_err().to_string());
    assert!(streamed.starts_with(&held) && held.contains("line 5977"), "{streamed}\n{held}");
}

pub fn parts(design: &Design, rows: usize) -> impl Iterator<Item = Result<Table<'static>>> + Send {
    (0..design.y.len()).step_by(rows).map(move |start| {
        let cut = |values: &Vec<f64>| values[start..values.len().min(start + rows)].to_vec();
        Ok(Design { columns: design.columns.iter().map(cut).collect(), y: cut(&design.y) }.table())
    })
}

#[test]
fn further_passes_refine_an_ill_conditioned_model_and_their_lack_is_said() {
    let (design, passes) = (Design::raw_units(1, 1e-9), AtomicUsize::new(0));
    let regression = linear().strategy(Strategy::Exhaustive).max_terms(4);
    let held = regression.fit(&design.table()).unwrap();
    let stream = RowStream::new(|| {
        passes.fetch_add(1, Ordering::Relaxed);
        parts(&design, 7)
    });
    let streamed = regression.fit_stream(&stream).unwrap();
    assert_eq!(
        (streamed.best().terms(), streamed.warnings()),
        (held.best().terms(), held.warnings())
    );
    let pairs = streamed.best().coefficients().iter().zip(held.best().coefficients());
    assert!(
        pairs.into_iter().all(|(a, b)| (a / b - 1.0).abs() < 1e-13)
            && passes.load(Ordering::Relaxed) > 1
    );

    let once = RowStream::once(parts(&design, 7));
    assert!(regression.fit_stream(&once).unwrap().warnings().concat().contains("not read again"));
    assert!(regression.fit_stream(&once).unwrap_err().to_string().contains("only once"));
}

#[test]
fn no_thread_count_or_device_changes_a_streamed_model() {
    let design = Design::correlated(2, 4000, 150, 0.5, 3);
    let (stream, regression) = (RowStream::new(|| parts(&design, 170)), linear().max_terms(3));
    let expected = regression.clone().engine(&cpu().threads(1)).fit_stream(&stream).unwrap();
    assert_alike(&expected, &regression.fit(&design.table()).unwrap(), 1e-10);
    for engine in
        [cpu().threads(5)].into_iter().chain(adapter().map(|gpu| cpu().device(gpu.device())))
    {
        assert_eq!(
            regression.clone().engine(&engine).fit_stream(&stream).unwrap().models(),
            expected.models()
        );
    }
}

#[test]
fn moments_travel_as_bytes_and_merge() {
    let (design, regression) =
        (Design::correlated(3, 900, 5, 0.5, 2), Regression::new("y").max_terms(3));
    let bytes = |part: Result<Table<'_>>| regression.moments(&part.unwrap()).unwrap().to_bytes();
    let all: Vec<Vec<u8>> = parts(&design, 400).map(bytes).collect();
    let mut total = RowMoments::from_bytes(&all[2]).unwrap();
    all[..2].iter().for_each(|part| total.merge(RowMoments::from_bytes(part).unwrap()).unwrap());
    assert_alike(
        &regression.fit_moments(&total).unwrap(),
        &regression.fit(&design.table()).unwrap(),
        1e-10,
    );

    assert!(
        total.merge(linear().moments(&design.table()).unwrap()).is_err() && total.rows() == 900
    );
    let weighted = |column: bool| {
        let table = design.table().with_numbers("w", vec![2.0; 900]).unwrap();
        if column { linear().weights("w") } else { linear().ignore(["w"]) }.moments(&table).unwrap()
    };
    assert!(weighted(true).merge(weighted(false)).is_err());
    assert_eq!(Regression::new("x0").fit_moments(&total).unwrap_err().setting(), Some("target"));
    for place in (0..all[0].len()).step_by(97) {
        let mut damaged = all[0].clone();
        damaged[place] ^= 4;
        assert!(
            RowMoments::from_bytes(&damaged).is_err()
                && RowMoments::from_bytes(&all[0][..place]).is_err()
        );
    }
}

#[test]
fn a_stream_that_cannot_be_fitted_says_why() {
    let part = |name: &str, value: f64| {
        Ok(table([(name, vec![1.0, 2.0, value]), ("y", vec![2.0, 4.1, 5.9])]))
    };
    let site = |level: &str| part("x", 3.0)?.with_categories("site", &["a", "b", level]);
    let regression = Regression::new("y");
    let cases = [
        (regression.clone(), vec![], "no rows"),
        (
            regression.clone(),
            vec![part("x", 3.0), part("z", 3.0)],
            "from row 4: the columns are not those",
        ),
        (
            regression.clone(),
            vec![part("x", 3.0), part("x", f64::INFINITY)],
            "row 6, column \"x\": the value is infinite",
        ),
        (regression.clone(), vec![site("a"), site("c")], "can be read only once"),
        (
            regression.library(Library::new().expand(1)),
            vec![part("x", 3.0)],
            "need the table in memory",
        ),
    ];
    for (regression, tables, complaint) in cases {
        let error = regression.fit_stream(&RowStream::once(tables)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}
