"""Molecular dynamics of OpenMM's own test protein. Forces are checked on its Reference platform."""

from pathlib import Path
from typing import Any

import numpy as np
import openmm as mm
from harness import OWN, Array, case, done, wanted
from openmm import app, unit

pdb = app.PDBFile(str(Path(app.__file__).with_name("data") / "test.pdb"))
dry = app.Modeller(pdb.topology, pdb.positions)
dry.delete(
    [r for r in dry.topology.residues() if r.name in ("HOH", "Cl", "CL", "NA", "Na")]
)


def forces(context: mm.Context) -> Array:
    return np.asarray(context.getState(getForces=True).getForces(asNumpy=True))


def simulate(name: str, files: list[str], model: Any, steps: int, **how: Any) -> None:
    if not wanted(name):
        return
    system = app.ForceField(*files).createSystem(
        model.topology, constraints=app.HBonds, **how
    )
    platform = mm.Platform.getPlatformByName
    reference = mm.Context(system, mm.VerletIntegrator(0.001), platform("Reference"))

    def make() -> mm.Context:
        integrator = mm.LangevinMiddleIntegrator(300, 1, 0.002)
        integrator.setRandomNumberSeed(1)
        context = mm.Context(system, integrator, platform("CPU" if OWN else "OpenCL"))
        context.setPositions(model.positions)
        context.setVelocitiesToTemperature(300, 1)
        return context

    def work(context: mm.Context) -> tuple[mm.Context, mm.State]:
        context.getIntegrator().step(steps)
        return context, context.getState(getPositions=True)

    def error(result: tuple[mm.Context, mm.State]) -> float:
        context, state = result
        reference.setPositions(state.getPositions(asNumpy=True))
        want = forces(reference)
        return float(np.linalg.norm(forces(context) - want) / np.linalg.norm(want))

    case(name, work, error, 2e-3, make, seconds=2)


cutoff = 0.9 * unit.nanometer
simulate(
    "pme",
    ["amber99sb.xml", "tip3p.xml"],
    pdb,
    4,
    nonbondedMethod=app.PME,
    nonbondedCutoff=cutoff,
)
simulate(
    "implicit",
    ["amber99sb.xml", "amber99_obc.xml"],
    dry,
    10,
    nonbondedMethod=app.NoCutoff,
)
done()
