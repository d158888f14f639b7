//! Linear finite elements for −∇²u = f, with u = 0 on the boundary.

use std::ops::Range;

use crate::Result;
use crate::mesh::Mesh;
use crate::sums::Summing;

/// The u that f is made from.
pub fn solution([x, y]: [f64; 2]) -> f64 {
    16.0 * x * (1.0 - x) * y * (1.0 - y)
}

fn source([x, y]: [f64; 2]) -> f64 {
    32.0 * (x * (1.0 - x) + y * (1.0 - y))
}

/// This rank's rows of A x = b, compressed, with global column numbers.
#[derive(Default)]
pub struct System {
    pub pointers: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    pub b: Vec<f64>,
}

/// A triangle's stiffness matrix and loads.
fn element(p: [[f64; 2]; 3]) -> ([[f64; 3]; 3], [f64; 3]) {
    let edges = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| [p[j][0] - p[i][0], p[j][1] - p[i][1]]);
    let area = 0.5 * (edges[0][0] * edges[1][1] - edges[0][1] * edges[1][0]);
    let stiffness = edges.map(|e| edges.map(|f| (e[0] * f[0] + e[1] * f[1]) / (4.0 * area)));
    (stiffness, p.map(|p| source(p) * area / 3.0))
}

/// Adds up every rank's `triangles`, and gives this one its `rows`.
pub fn assemble(
    mesh: &Mesh,
    triangles: &[[usize; 3]],
    rows: Range<usize>,
    summing: &Summing,
) -> Result<System> {
    // A node's row has its load, and then an entry for each of its neighbours.
    let width = 1 + mesh.neighbours.iter().map(Vec::len).max().unwrap_or(0);
    let (mut nodes, mut terms) = (Vec::new(), Vec::new());
    for triangle in triangles {
        let (stiffness, loads) = element(triangle.map(|node| mesh.points[node]));
        for (i, &node) in triangle
            .iter()
            .enumerate()
            .filter(|(_, node)| **node < mesh.unknowns)
        {
            let start = terms.len();
            nodes.push(node);
            terms.resize(start + width, 0.0);
            terms[start] = loads[i];
            for (other, entry) in triangle.iter().zip(stiffness[i]) {
                if let Ok(slot) = mesh.neighbours[node].binary_search(other) {
                    terms[start + 1 + slot] = entry;
                }
            }
        }
    }
    let totals = summing.scatter(&nodes, &terms, width)?;

    let mut system = System::default();
    system.pointers.push(0);
    for (row, neighbours) in totals.chunks(width).zip(&mesh.neighbours[rows]) {
        system.b.push(row[0]);
        system.values.extend(&row[1..=neighbours.len()]);
        system
            .columns
            .extend(neighbours.iter().map(|&node| node as u32));
        system.pointers.push(system.columns.len() as u32);
    }
    Ok(system)
}
