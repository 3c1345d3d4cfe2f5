//! Steps a rapier world: a ball and a box skid along the ground while a pendulum swings from a joint.
//! needs: rapier2d-f64 = "0.36"

use rapier2d_f64::prelude::*;

pub const X: &[f64] = &[3.0, 4.0, 0.1, 1.1];

pub fn f(x: &[f64]) -> f64 {
    let mut world = PhysicsWorld::new();
    world.insert(RigidBodyBuilder::fixed(), ColliderBuilder::cuboid(20.0, 0.1));
    let (ball, _) = world.insert(
        RigidBodyBuilder::dynamic()
            .translation(Vector::new(-2.0, 0.5995))
            .linvel(Vector::new(x[0], 0.0)),
        ColliderBuilder::ball(0.5).friction(x[2]),
    );
    let (block, _) = world.insert(
        RigidBodyBuilder::dynamic()
            .translation(Vector::new(2.0, 0.4995))
            .linvel(Vector::new(x[1], 0.0)),
        ColliderBuilder::cuboid(0.5, 0.4).friction(x[2]).density(x[3]),
    );
    let (pivot, _) = world.insert(
        RigidBodyBuilder::fixed().translation(Vector::new(6.0, 4.0)),
        ColliderBuilder::ball(0.1),
    );
    let (bob, _) = world.insert(
        RigidBodyBuilder::dynamic().translation(Vector::new(6.0 + x[3], 4.0)),
        ColliderBuilder::ball(0.2),
    );
    let rod = RevoluteJointBuilder::new().local_anchor2(Vector::new(-x[3], 0.0));
    world.insert_impulse_joint(pivot, bob, rod);
    for _ in 0..20 {
        world.step();
    }
    let places = [ball, block, bob].map(|body| world.bodies[body].translation());
    places.iter().map(|place| place.x + place.y * place.y).sum()
}
