//! Bad input, and options that do not go together.

use sr_engine::{Criterion, Library, Loss, Narx, Regression, RowStream, Rules, TableReader};

use super::{fit_of, formula};

const TEXT: &str = "x,g,s,y\n1,a,1,2\n2,a,1,3\n3,a,0,5\n4,b,1,-4\n5,b,1,7\n6,c,1,9\n";

#[test]
fn each_fault_is_named_with_its_place() {
    let data = TableReader::new().read("t.csv", TEXT.as_bytes()).unwrap();
    let (plain, line) = (|| Regression::new("y"), || formula("y", "p+q*x"));
    let units = |library: Library, of_x: &str| {
        fit_of("y", library.unit("x", of_x).unit("y", "kg")).features(["x"])
    };
    for (regression, complaint) in [
        (Regression::new("log(y)"), "line 5: \"log(y)\" is not finite at y = -4"),
        (Regression::new("log(yy)"), "no column \"yy\""),
        (plain().sigma("s"), "line 4: sigma, \"s\", is 0"),
        (plain().sigma("1").weights("s"), "weights are given too"),
        (plain().r#where(["g=d"]), "no level \"d\""),
        (plain().r#where(["x>5"]), "holds in 1 row"),
        (plain().r#where(["x"]), "compares nothing"),
        (plain().loss(Loss::Logistic), "line 4, column \"y\": \"5\" is a third level"),
        (plain().loss(Loss::Poisson), "line 5, column \"y\": the count -4"),
        (plain().loss(Loss::Huber).ridge(1.0), "ridge"),
        (plain().shared(["x"]), "only the groups of per"),
        (plain().per("g").criterion(Criterion::Cv), "too few rows"),
        (plain().rules(Rules::new().increasing("g")), "no numeric column"),
        (line().per("g"), "the group \"c\" of \"g\" has 1 usable row, too few for its 2 constants"),
        (line().per("g").shared(["r"]), "no constant of the formula"),
        (line().per("g").shared(["p", "q"]), "no constant of their own"),
        (line().rules(Rules::new().decreasing("x")), "breaks a rule"),
        (formula("y", "2*x"), "no constant to fit"),
        (formula("y", "p*(x"), "formula"),
        (formula("y", "p*log(-x)"), "finite"),
        (fit_of("y", Library::new().term("k*x")), "--param, or --formula"),
        (fit_of("y", Library::new().formula("k*x").discover(true)), "as it is written"),
        (units(Library::new(), "furlong"), "\"furlong\" is no symbol"),
        (units(Library::new().dimensionless(true), "m"), "no product of powers"),
        (units(Library::new().formula("k*exp(x)"), "m"), "must be a plain number"),
        (units(Library::new(), "m").features(["x", "s"]), "\"s\" has no unit"),
    ] {
        let error = regression.fit(&data).expect_err(complaint).to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn other_kinds_of_fit_refuse_what_they_would_ignore() {
    let read = || TableReader::new().read("t.csv", TEXT.as_bytes());
    let stream = RowStream::new(move || [read()]);
    let plain = Regression::new("y");
    for (regression, setting) in [
        (plain.clone().loss(Loss::Huber), "loss"),
        (plain.clone().sigma("x"), "sigma"),
        (plain.clone().per("g"), "per"),
        (plain.r#where(["x>1"]), "where"),
        (Regression::new("2*y"), "target"),
    ] {
        assert_eq!(regression.fit_stream(&stream).unwrap_err().setting(), Some(setting));
        assert_eq!(regression.prepare(&read().unwrap()).unwrap_err().setting(), Some(setting));
    }
    let error = Narx::new(["y"]).loss(Loss::Huber).fit(&read().unwrap()).unwrap_err();
    assert_eq!(error.setting(), Some("loss"));
}
