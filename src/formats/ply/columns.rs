//! The scalar properties of an element, gathered by name.

use super::header::{Element, Scalar};
use super::records::Record;

pub struct Column {
    pub name: String,
    pub scalar: Scalar,
    pub values: Vec<f32>,
    /// Its place in a record.
    place: usize,
}

pub struct Columns(pub Vec<Column>);

impl Columns {
    /// Empty ones, for all but the properties at the places in `except`.
    pub fn new(element: &Element, except: &[usize]) -> Self {
        let scalars = element.properties.iter().enumerate();
        let scalars =
            scalars.filter(|(place, property)| property.list.is_none() && !except.contains(place));
        let columns = scalars.map(|(place, property)| Column {
            name: property.name.clone(),
            scalar: property.scalar,
            values: Vec::new(),
            place,
        });
        Self(columns.collect())
    }

    #[inline]
    pub fn push(&mut self, record: &Record) {
        for column in &mut self.0 {
            column.values.push(record.values[column.place] as f32);
        }
    }

    /// Removes the named columns and returns their rows, if all are there.
    pub fn take<const N: usize, T: From<[f32; N]>>(&mut self, names: [&str; N]) -> Option<Vec<T>> {
        let places = names.map(|name| self.0.iter().position(|column| column.name == name));
        places
            .iter()
            .all(Option::is_some)
            .then(|| self.take_at(places.map(Option::unwrap_or_default)))
    }

    /// Removes the columns at these places in the list, and returns their rows.
    pub fn take_at<const N: usize, T: From<[f32; N]>>(&mut self, places: [usize; N]) -> Vec<T> {
        let found = places.map(|place| std::mem::take(&mut self.0[place].values));
        let mut place = 0..;
        self.0.retain(|_| place.next().is_some_and(|place| !places.contains(&place)));
        (0..found[0].len()).map(|row| std::array::from_fn(|at| found[at][row]).into()).collect()
    }
}
