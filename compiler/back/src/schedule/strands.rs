//! Finds the independent computations in a block, such as the parts of vectors, the rows of a
//! tile, or the components of a `float4`.
//!
//! Only speed rests on it: the groups rank instructions that are ready anyway.

use super::graph::{Graph, Id};

fn root(parents: &mut [Id], mut id: Id) -> Id {
    while parents[id as usize] != id {
        parents[id as usize] = parents[parents[id as usize] as usize];
        id = parents[id as usize];
    }
    id
}

/// Which nodes tie their neighbours together. Uniform values serve many strands, and a test for
/// any set lane reads many.
fn binding(graph: &Graph) -> Vec<bool> {
    let mut binds: Vec<bool> =
        graph.nodes.iter().map(|node| node.is_vector && !node.is_uniform).collect();
    let mut is_read: Vec<bool> = graph.nodes.iter().map(|node| node.escapes).collect();
    for (id, node) in graph.nodes[..graph.insts].iter().enumerate().rev() {
        if node.may_reduce && !is_read[id] {
            binds[id] = false;
        } else {
            node.operands.iter().for_each(|&operand| is_read[operand as usize] = true);
        }
    }
    binds
}

/// Deals the instructions into eight groups of about one size, keeping each strand whole. Where one
/// strand is most of the block, the legalizer's parts are the groups.
pub fn groups(graph: &Graph) -> Vec<u8> {
    let (insts, binds) = (&graph.nodes[..graph.insts], binding(graph));
    let mut parents: Vec<Id> = (0..graph.nodes.len() as Id).collect();
    for (id, node) in (0..)
        .zip(insts)
        .filter(|&(id, node)| binds[id as usize] || !node.is_vector && !node.may_reduce)
    {
        for &operand in node.operands.iter().filter(|&&operand| binds[operand as usize]) {
            let (a, b) = (root(&mut parents, id), root(&mut parents, operand));
            parents[a.max(b) as usize] = a.min(b);
        }
    }
    let roots: Vec<Id> = (0..insts.len() as Id).map(|id| root(&mut parents, id)).collect();
    let mut sizes = vec![0; insts.len()];
    roots.iter().filter(|&&root| binds[root as usize]).for_each(|&root| sizes[root as usize] += 1);
    let total: usize = sizes.iter().sum();
    let is_dominant = |&size: &usize| 3 * size > 2 * total;
    if total == 0 || sizes.iter().any(is_dominant) {
        return insts.iter().map(|node| node.part).collect();
    }
    // Each size becomes the group that holds the middle of its strand.
    sizes
        .iter_mut()
        .fold(0, |before, size| before + std::mem::replace(size, (8 * before + 4 * *size) / total));
    let group = |&root: &Id| if binds[root as usize] { sizes[root as usize] as u8 } else { 0 };
    roots.iter().map(group).collect()
}
