"""People in a live JuPedSim simulation leave when they hear the alarm or a shout: `python examples/live_evacuation.py`.

JuPedSim moves them, and the senses say who hears what. docs/crowds.md says how to install it.
"""

from collections.abc import Iterator

import jax
import jupedsim as jps
import numpy as np
import shapely

import vluxy_jax as vx

# In metres: six offices with open doors, along a corridor that has the alarm at one end and the exit at the other.
CORRIDOR, EXIT = shapely.box(0, 0, 36, 2), shapely.box(35.5, 0, 36, 2)
OFFICES = [shapely.box(x, 2.2, x + 5.8, 8) for x in range(0, 36, 6)]
DOORWAYS = [shapely.box(x + 4, 2, x + 5, 2.2) for x in range(0, 36, 6)]
ALARM, ALARM_DB = (3, 1), 100
TICK, REACTION, LONGEST = 0.25, 2, 120  # in seconds

plan = vx.crowd.plan_from_area(shapely.union_all([CORRIDOR, *OFFICES, *DOORWAYS]))
walls = plan.outline.with_corners()
alarm = vx.Emitters.create(plan.to_local([ALARM]), volume=vx.metres.volume_from_db(ALARM_DB), min_distance=1)
sounds = vx.metres.sounds(threshold_db=60, wall_loss_db=35, wavelength=0.68)
hearing = vx.metres.hearing(range=30, wall_loss_db=35, wavelength=0.68)


@jax.jit
def listen(position: jax.Array, is_shouting: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Who hears the alarm, and whose shout each hears, or -1. Everybody keeps a row, so this compiles once."""
    people, shouts = vx.Agents.create(position), vx.Noises.create(position, active=is_shouting)
    return sounds.perceive(people, alarm, walls).mask, hearing.perceive(people, shouts, walls).index


def evacuate() -> Iterator[str]:
    """A line for each person, as they get out."""
    simulation = jps.Simulation(model=jps.CollisionFreeSpeedModel(), geometry=plan.walkable)
    way_out = simulation.add_exit_stage(EXIT)
    route = {"stage_id": way_out, "journey_id": simulation.add_journey(jps.JourneyDescription([way_out]))}
    position = np.array([(office.bounds[0] + x, y) for office in OFFICES for x in (1.5, 4.5) for y in (4, 6.5)])
    ids = [
        simulation.add_agent(
            jps.CollisionFreeSpeedModelAgentParameters(position=tuple(place), desired_speed=0, **route)
        )
        for place in position
    ]
    inside, why = dict(enumerate(ids)), {}
    starts = np.full(len(ids), np.inf)  # when each stands up

    while inside and (now := simulation.elapsed_time()) < LONGEST:
        is_shouting = np.zeros(len(ids), bool)
        for row, id in inside.items():
            agent = simulation.agent(id)
            position[row] = agent.position
            if now >= starts[row]:
                agent.model.desired_speed, is_shouting[row] = 1.2, True

        hears_alarm, shouter = jax.device_get(listen(plan.to_local(position), is_shouting))
        for row in np.flatnonzero(np.isinf(starts) & (hears_alarm | (shouter >= 0))):
            why[row] = f"heard {'the alarm' if hears_alarm[row] else f'person {shouter[row]} shout'} at {now:.1f} s"
            starts[row] = now + REACTION

        simulation.iterate(round(TICK / simulation.delta_time()))
        present = {agent.id for agent in simulation.agents()} - set(simulation.removed_agents())
        for row in [row for row, id in inside.items() if id not in present]:
            yield f"Person {row} {why[row]}, and was out at {simulation.elapsed_time():.1f} s."
            del inside[row]

    for row in inside:
        yield f"Person {row} {why.get(row, 'heard nothing')}, and is still inside."


if __name__ == "__main__":
    for line in evacuate():
        print(line)
