//! The CSV files under `data/releases`, read in place. Rows are sorted, so a look-up bisects the
//! text, and nothing is parsed at start-up.

use memchr::{memchr, memrchr};

use super::Minor;

#[derive(Clone, Copy)]
pub(super) struct Table(pub &'static str);

#[derive(Clone, Copy)]
pub(super) struct Row {
    header: &'static str,
    line: &'static str,
}

impl Table {
    pub fn rows(self) -> impl Iterator<Item = Row> + Clone {
        self.rows_from("")
    }

    /// The rows whose first cells are `key`.
    pub fn rows_of(self, key: &[&str]) -> impl Iterator<Item = Row> + Clone + use<> {
        let prefix = key.join(",") + ",";
        // With a comma in it, a user's name could match more cells than it is given for.
        let is_plain = key.iter().all(|cell| !cell.contains(','));
        self.rows_from(&prefix).take_while(move |row| is_plain && row.line.starts_with(&prefix))
    }

    pub fn row(self, key: &[&str]) -> Option<Row> {
        self.rows_of(key).next()
    }

    /// The rows from the first that does not sort before `start`.
    fn rows_from(self, start: &str) -> impl Iterator<Item = Row> + Clone + use<> {
        let (header, body) = self.0.split_once('\n').unwrap_or_default();
        let (mut low, mut high) = (0, body.len());
        while low < high {
            let line = memrchr(b'\n', &body.as_bytes()[..low.midpoint(high)]).map_or(0, |end| end + 1);
            if &body[line..] < start {
                low = memchr(b'\n', &body.as_bytes()[line..]).map_or(high, |end| line + end + 1);
            } else {
                high = line;
            }
        }
        body[low..].lines().map(move |line| Row { header, line })
    }
}

impl Row {
    /// Empty if the table has no such column.
    pub fn cell(self, column: &str) -> &'static str {
        self.cells().find(|&(name, _)| name == column).map_or("", |(_, cell)| cell)
    }

    /// The cell of each minor that the table has a column for, oldest first.
    pub fn by_minor(self) -> impl Iterator<Item = (Minor, &'static str)> {
        self.cells().filter_map(|(name, cell)| Some((Minor::from_column(name)?, cell)))
    }

    pub fn at(self, minor: Minor) -> Option<&'static str> {
        self.by_minor().find(|&(column, _)| column == minor).map(|(_, cell)| cell)
    }

    fn cells(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.header.split(',').zip(self.line.split(','))
    }
}

#[cfg(test)]
pub(super) fn assert_well_formed(table: Table) {
    assert!(table.0.is_ascii() && table.0.lines().skip(1).is_sorted());
    for row in table.rows() {
        let cells: Vec<_> = row.line.split(',').collect();
        assert_eq!(cells.len(), row.header.split(',').count(), "{}", row.line);
        assert_eq!(table.row(&cells[..cells.len() - 1]).map(|found| found.line), Some(row.line));
        assert!(table.row(&[&format!("{}!", cells[0])]).is_none());
    }
}
