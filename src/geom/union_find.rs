//! Connected components by union-find (Tarjan 1975).

/// For each member, the least one that a chain of links joins it to, whatever their order.
pub fn components(count: usize, links: impl Iterator<Item = [u32; 2]>) -> Vec<u32> {
    let mut leaders: Vec<u32> = (0..count as u32).collect();
    for link in links {
        let [a, b] = link.map(|mut member| {
            while leaders[member as usize] != member {
                leaders[member as usize] = leaders[leaders[member as usize] as usize];
                member = leaders[member as usize];
            }
            member
        });
        leaders[a.max(b) as usize] = a.min(b);
    }
    for member in 0..count {
        leaders[member] = leaders[leaders[member] as usize];
    }
    leaders
}
