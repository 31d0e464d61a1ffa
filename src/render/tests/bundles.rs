//! Rays in bundles find what they would alone.

use super::*;
use crate::geom::Shape;

use crate::render::ray::Ray;
use crate::render::scene::camera::Camera;
use crate::render::scene::surfaces::{Part, Surfaces};

#[test]
fn among_meshes_shapes_and_drops_from_near_and_far() {
    let text = "camera.position = [0, -4, 1]
                ground = {}
                object.ball = { shape.sphere.radius = 0.3, position = [0.5, 0, 0.4] }
                object.crate = { shape.box.size = [0.4, 0.5, 0.6], rotation = [10, 20, 30] }";
    let picture = Scene::parse(Path::new("test.toml"), text, &[]).unwrap().picture.unwrap();
    let (material, mut random) = (Material::default(), Random::keyed(&[8]));
    let mut point = move || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 2.0 - 1.0));
    let tree = Arc::new(MeshTree::new(Shape::Sphere { radius: 0.5 }.to_mesh()));
    let velocity = vec![Vec3::X * 30.0; tree.mesh.positions.len()];
    let mesh = |velocity| MovingMesh {
        name: "mesh".into(),
        tree: tree.clone(),
        velocity,
        material: &material,
    };
    let drops = Points {
        position: (0..20).map(|_| point().as_vec3()).collect(),
        velocity: vec![Vec3::ZERO; 20],
        radius: vec![0.1; 20],
        ..Points::default()
    };
    let contents = Contents {
        meshes: vec![mesh(&[][..]), mesh(&velocity)],
        liquids: vec![(&drops, &material)],
        ..Contents::default()
    };
    let picture = crate::scene::picture::Picture { shutter: SHUTTER, ..picture };
    let camera = Camera::new(&picture, 0.0, SHUTTER).unwrap();
    let surfaces = Surfaces::new(&picture, 0.0, &contents, &camera);

    // The last bundle is not full, and some rays run along an axis.
    let sights: Vec<(Ray, f64)> = (0..3003)
        .map(|index| {
            let direction = if index % 7 == 0 { -DVec3::AXES[index % 3] } else { point() };
            let (direction, back) =
                (direction.normalize().as_vec3a(), [0.0, 2.0, 1e5][index / 1001]);
            let origin = point() * 0.7 - direction.as_dvec3() * back;
            (Ray { origin, direction, time: point().x as f32 / 2.0 }, back + point().x)
        })
        .collect();
    let rays: Vec<Ray> = sights.iter().map(|sight| sight.0).collect();
    let (hits, obstructed) = (surfaces.hits(&rays), surfaces.obstructed(&sights));
    assert_eq!([hits.len(), obstructed.len()], [sights.len(); 2]);
    let mut counts = [0; 6];
    for (((ray, limit), hit), obstructed) in sights.iter().zip(hits).zip(obstructed) {
        assert_eq!(hit.map(|hit| hit.distance), surfaces.hit(ray).map(|hit| hit.distance));
        assert_eq!(obstructed, surfaces.obstruct(ray, *limit));
        match hit.map(|hit| hit.part) {
            Some(Part::Solid { index, .. }) => counts[index as usize] += 1,
            Some(Part::Drop { .. }) => counts[4] += 1,
            Some(Part::Ground) => counts[5] += 1,
            None => {}
        }
    }
    assert!(counts.iter().all(|&count| count > 5), "{counts:?}");
}
