//! Linear finite elements for −∇²u = f, with u = 0 on the boundary.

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

/// This rank's rows of A x = b, compressed. The columns are its own nodes and its ghosts.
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

/// A node's row has an entry for each of the nine places around it, and then its load.
const WIDTH: usize = 10;

/// Adds up every rank's triangles, and gives this one the rows of its own nodes.
pub fn assemble(mesh: &Mesh, summing: &Summing) -> Result<System> {
    // Each corner of a triangle gives its node a row of terms.
    let (mut targets, mut terms) = (Vec::new(), Vec::new());
    for triangle in &mesh.triangles {
        let (stiffness, loads) = element(triangle.map(|at| mesh.point(at)));
        for (i, &at) in triangle.iter().enumerate() {
            let Some(node) = mesh.node(at) else { continue };
            let corner = |place| triangle.iter().position(|&corner| corner == place);
            targets.push(node);
            terms.extend((mesh.around(at)).map(|at| corner(at).map_or(0.0, |j| stiffness[i][j])));
            terms.push(loads[i]);
        }
    }
    let rows = summing.assemble(&mesh.ids, &targets, WIDTH, &terms)?;
    drop(terms);

    let mut system = System::default();
    system.pointers.push(0);
    for (row, &at) in rows.chunks(WIDTH).zip(&mesh.places[..mesh.own]) {
        let entries = mesh.around(at).into_iter().zip(row);
        let entries = entries.filter_map(|(at, &value)| Some((mesh.node(at)?, value)));
        let mut entries = Vec::from_iter(entries.filter(|entry| entry.1 != 0.0));
        entries.sort_by_key(|entry| entry.0);
        system.columns.extend(entries.iter().map(|entry| entry.0));
        system.values.extend(entries.iter().map(|entry| entry.1));
        system.pointers.push(system.columns.len() as u32);
        system.b.push(row[WIDTH - 1]);
    }
    Ok(system)
}
