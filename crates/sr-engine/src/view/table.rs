//! Tables of aligned text.

/// One row for each item. It is built column by column.
pub(super) struct TextTable<T> {
    items: Vec<T>,
    /// The headings, and then the rows.
    lines: Vec<String>,
}

impl<T: Copy> TextTable<T> {
    pub(super) fn new(items: impl IntoIterator<Item = T>) -> Self {
        let items: Vec<T> = items.into_iter().collect();
        Self { lines: vec![String::new(); 1 + items.len()], items }
    }

    pub(super) fn left<C: ToString>(&mut self, heading: &str, cell: impl Fn(T) -> C) {
        self.add(heading, cell, |cell, padding| format!("{cell}{padding}  "));
    }

    pub(super) fn right<C: ToString>(&mut self, heading: &str, cell: impl Fn(T) -> C) {
        self.add(heading, cell, |cell, padding| format!("{padding}{cell}  "));
    }

    fn add<C: ToString>(&mut self, heading: &str, cell: impl Fn(T) -> C, align: Align) {
        let mut cells = vec![heading.to_owned()];
        cells.extend(self.items.iter().map(|&item| cell(item).to_string()));
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        for (line, cell) in self.lines.iter_mut().zip(&cells) {
            *line += &align(cell, &" ".repeat(width - cell.chars().count()));
        }
    }

    pub(super) fn without_headings(mut self) -> Self {
        self.lines.remove(0);
        self
    }

    pub(super) fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }
}

/// Joins a cell and its padding.
type Align = fn(&str, &str) -> String;

/// The first cell of a row.
pub(super) fn pointer(is_chosen: bool) -> char {
    if is_chosen { '>' } else { ' ' }
}
