//! What a PLY holds, for `inspect`.

use super::header::{self, ENCODINGS};
use super::records::Body;
use crate::error::Result;

/// A kind of record, such as `vertex` or `face`.
pub struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

/// The figures are of the finite values, or of a list's lengths.
pub struct Property {
    pub name: String,
    pub value_type: String,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub sum: f64,
    pub not_finite: usize,
}

/// The file's encoding as its header spells it, and its elements.
pub fn summarise(bytes: &[u8]) -> Result<(&'static str, Vec<Element>)> {
    let body = Body::open(bytes)?;
    let mut elements: Vec<Element> = body.header.elements.iter().map(Element::unread).collect();
    body.for_each_record(|element, record| {
        for (property, &value) in elements[element].properties.iter_mut().zip(&record.values) {
            property.add(value);
        }
        Ok(())
    })?;
    let encoding = ENCODINGS.iter().find(|known| known.1 == body.header.encoding);
    Ok((encoding.map_or("", |known| known.0), elements))
}

impl Element {
    fn unread(definition: &header::Element) -> Self {
        let properties = definition.properties.iter().map(|property| Property {
            name: property.name.clone(),
            value_type: format!(
                "{}{:?}",
                property.list.map_or("", |_| "list of "),
                property.scalar
            )
            .to_lowercase(),
            minimum: None,
            maximum: None,
            sum: 0.0,
            not_finite: 0,
        });
        let (name, count) = (definition.name.clone(), definition.count);
        Self { name, count, properties: properties.collect() }
    }
}

impl Property {
    fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.minimum = Some(self.minimum.map_or(value, |least| least.min(value)));
            self.maximum = Some(self.maximum.map_or(value, |most| most.max(value)));
            self.sum += value;
        } else {
            self.not_finite += 1;
        }
    }
}
