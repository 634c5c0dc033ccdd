"""Hunt, with JaxMARL's interface."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..._checks import numbers, whole_number
from ...io.plans import Plan
from ...scene import Agents, WallRows
from ...senses import Hearing, Sounds
from ...senses.options import checked
from ...senses.sense import Sense
from . import percepts, rules
from .fixed_plan import FixedPlan
from .renew import renew_if
from .rooms import SMALLEST_ROOM, Rooms
from .spaces import Box, Discrete
from .state import HuntState

ByAgent: TypeAlias = dict[str, Array]
Step: TypeAlias = tuple[ByAgent, HuntState, ByAgent, ByAgent, dict[str, Array]]


class Hunt:
    """Hunters find hiders in the dark, by ear alone. Its methods are pure, for one world; batch them with `vmap`.

    Args:
        hunters: How many there are.
        hiders: Likewise.
        rooms: How many rooms there are along each axis. Each reset moves their walls and doors.
        room_size: The mean side of a room, in studs.
        plan: Play on this in place of rooms: an occupancy grid `[rows, columns]`, true where solid, or a `Plan`.
        scale: Studs to a cell or unit of the plan.
        max_steps: An episode ends after this many steps, or when every hider is caught.
        sounds: The sense for radios and decoys, or a function that draws one from a key at each reset.
        hearing: Likewise, for footsteps.
        k: How many sources of each sense are observed.
        bearing_noise: The standard deviation, in radians, of the error in each observed direction.
        wavelength: If given, it replaces that of both senses. Above 0, sound goes round corners, which needs a `plan`.
        damping: If given, it replaces that of both senses.

    Attributes:
        agents: The names of `hunters`, then of `hiders`.
        hearing_inputs: The slice of an observation that comes from the senses.
    """

    def __init__(
        self,
        *,
        hunters: int = 2,
        hiders: int = 4,
        rooms: tuple[int, int] = (3, 3),
        room_size: float = 20,
        plan: ArrayLike | Plan | None = None,
        scale: float = 1,
        max_steps: int = 200,
        sounds: Sounds | Callable[[Array], Sounds] | None = None,
        hearing: Hearing | Callable[[Array], Hearing] | None = None,
        k: int = 1,
        bearing_noise: float = 0,
        wavelength: float | None = None,
        damping: float | None = None,
    ) -> None:
        if not isinstance(rooms, tuple | list) or len(rooms) != 2:
            raise ValueError(f"Hunt: rooms must be a pair, (columns, rows), not {rooms!r}")
        self.hunters = [f"hunter_{i}" for i in range(_count("hunters", hunters))]
        self.hiders = [f"hider_{i}" for i in range(_count("hiders", hiders))]
        self.agents = self.hunters + self.hiders
        self.num_agents = len(self.agents)
        self._max_steps = _count("max_steps", max_steps)
        self._k = _count("k", k)
        self._bearing_noise = _at_least("bearing_noise", bearing_noise, 0)
        self._sounds = Sounds(occlusion=0.5) if sounds is None else sounds
        self._hearing = Hearing(range=80, occlusion=0.5) if hearing is None else hearing
        given = {"wavelength": wavelength, "damping": damping}
        self._options: dict[str, Any] = {
            name: checked("Hunt", name, value) for name, value in given.items() if value is not None
        }
        senses = _example("sounds", self._sounds, Sounds), _example("hearing", self._hearing, Hearing)
        has_corners = any(sense.configure(**self._options)._has_wavelength for sense in senses)
        if has_corners and plan is None:
            raise ValueError(
                "Hunt: a wavelength needs a fixed plan, since rooms are laid out anew under jit, where corners cannot "
                "be baked; pass plan="
            )
        counts = _count("rooms", rooms[0]), _count("rooms", rooms[1])
        self._building: Rooms | FixedPlan = (
            Rooms(counts, _at_least("room_size", room_size, SMALLEST_ROOM))
            if plan is None
            else FixedPlan(plan, _at_least("scale", scale, 0.001), has_corners)
        )
        self._box = percepts.space(self._k, self._max_steps * rules.DT)
        self.hearing_inputs = slice(percepts.BODY, self._box.shape[0])
        self.observation_spaces = dict.fromkeys(self.agents, self._box)
        self.action_spaces = dict.fromkeys(self.agents, Discrete(rules.ACTIONS))

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        """The agents of each team."""
        return {"hunters": self.hunters, "hiders": self.hiders}

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        """0 stands; 1 + t walks and 9 + t runs after t eighths of a turn counter-clockwise; 17 drops a decoy."""
        return self.action_spaces[agent]

    @partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[ByAgent, HuntState]:
        """Starts an episode. Returns observations and the state."""
        ear_key, world_key = jax.random.split(key)
        state, layout = self._begin(world_key)
        state = self._listen(ear_key, state.replace(walls=self._building.walls(layout)))
        return self.get_obs(state), state

    @partial(jax.jit, static_argnums=0)
    def step(
        self, key: Array, state: HuntState, actions: Mapping[str, ArrayLike], reset_state: HuntState | None = None
    ) -> Step:
        """Returns observations, state, rewards, dones and infos. Once `dones["__all__"]`, the first two are new.

        The next episode starts from `reset_state`, if one is given.
        """
        if reset_state is not None:
            self._expect_world(reset_state)
            _, state, rewards, dones, infos = self.step_env(key, state, actions)
            state = jax.tree.map(partial(jnp.where, dones["__all__"]), reset_state, state)
            return self.get_obs(state), state, rewards, dones, infos
        ear_key, world_key = jax.random.split(key)
        state, rewards, dones, infos = self._play(state, actions)
        over, (fresh, layout) = dones["__all__"], self._begin(world_key)
        # Indexing new walls is most of a reset, so only the worlds that end pay for it.
        walls = renew_if(over, self._building.walls, layout, state.walls) if isinstance(self._building, Rooms) else None
        state = jax.tree.map(partial(jnp.where, over), fresh, state.replace(walls=None))
        state = self._listen(ear_key, state.replace(walls=walls))
        return self.get_obs(state), state, rewards, dones, infos

    @partial(jax.jit, static_argnums=0)
    def step_env(self, key: Array, state: HuntState, actions: Mapping[str, ArrayLike]) -> Step:
        """`step` without the reset, so an episode's last observations are its own."""
        state, rewards, dones, infos = self._play(state, actions)
        state = self._listen(jax.random.split(key)[0], state)
        return self.get_obs(state), state, rewards, dones, infos

    def get_obs(self, state: HuntState) -> ByAgent:
        """The observations that came with `state`."""
        return self._by_agent(state.observation)

    def get_avail_actions(self, state: HuntState) -> ByAgent:
        """A mask over each agent's actions. All are open to it until it is caught, and then it can only stand."""
        self._expect_world(state)
        return self._by_agent(state.playing[:, None] | (jnp.arange(rules.ACTIONS) == 0)[None])

    scripted_hider = staticmethod(percepts.scripted_hider)

    def render(self, state: HuntState, pixels: int = 400) -> np.ndarray:
        """A picture of one world, as `[height, width, 3]` bytes, whose longer side has this many pixels."""
        from .frames import draw_frame

        self._expect_world(state)
        return draw_frame(state, self._building, _count("pixels", pixels))

    def _expect_world(self, state: HuntState) -> None:
        if not isinstance(state, HuntState):
            raise TypeError(f"state must be the HuntState that reset or step returned, not {type(state).__name__}")
        if state.playing.shape != (self.num_agents,):
            raise ValueError(
                f"state must be one world of {self.num_agents} agents, not of shape {list(state.playing.shape)}; "
                "for a batch, use jax.vmap or pick a world with jax.tree.map"
            )

    def _by_agent(self, rows: Array) -> ByAgent:
        return {agent: rows[i] for i, agent in enumerate(self.agents)}

    def _walls(self, state: HuntState) -> WallRows:
        return self._building.outline if isinstance(self._building, FixedPlan) else state.walls  # type: ignore[return-value]

    def _begin(self, key: Array) -> tuple[HuntState, Array]:
        """A new world with no walls or observations yet, and the random numbers for its walls."""
        count, hiders = self.num_agents, len(self.hiders)
        world_key, sounds_key, hearing_key = jax.random.split(key, 3)
        # One draw, because under `vmap` every step pays for it.
        chance = jax.random.uniform(world_key, (3 * count + hiders + self._building.draws,), jnp.float32)
        x, y, turn, phase, layout = jnp.split(chance, np.cumsum([count, count, count, hiders]))
        agents = Agents.create(self._building.places(x, y))
        sounds = self._sounds(sounds_key) if callable(self._sounds) else self._sounds
        hearing = self._hearing(hearing_key) if callable(self._hearing) else self._hearing
        sounds, hearing = sounds.configure(**self._options), hearing.configure(**self._options)
        state = HuntState(
            step=jnp.int32(0),
            position=agents.position,
            heading=(turn * rules.TURNS).astype(jnp.int32),
            gait=jnp.zeros(count, jnp.int32),
            blocked=jnp.zeros(count, bool),
            playing=jnp.ones(count, bool),
            radio_phase=(phase * rules.RADIO_CYCLE).astype(jnp.int32),
            decoy_position=jnp.zeros((hiders, 2), jnp.float32),
            decoy_age=jnp.full(hiders, rules.DECOY_CYCLE, jnp.int32),
            walls=None,
            sounds=sounds,
            hearing=hearing,
            sound_memory=sounds.init(agents),
            noise_memory=hearing.init(agents),
            observation=jnp.zeros((count, *self._box.shape), jnp.float32),
        )
        return state, layout

    def _play(self, state: HuntState, actions: Mapping[str, ArrayLike]) -> tuple[HuntState, ByAgent, ByAgent, ByAgent]:
        self._expect_world(state)
        walls, backend = self._walls(state), state.hearing.backend
        state, reward = rules.catch(rules.act(state, self._stacked(actions), walls, backend), walls, backend)
        won = ~state.playing[len(self.hunters) :].any()
        over = won | (state.step >= self._max_steps)
        dones = self._by_agent(over | ~state.playing) | {"__all__": over}
        return state, self._by_agent(reward), dones, {"caught": reward < 0, "truncated": over & ~won & state.playing}

    def _stacked(self, actions: Mapping[str, ArrayLike]) -> Array:
        if not isinstance(actions, Mapping) or actions.keys() != set(self.agents):
            given = list(actions) if isinstance(actions, Mapping) else type(actions).__name__
            raise ValueError(f"actions must be a dict with an action for each of {self.agents}, not {given}")
        rows = [numbers(f"actions[{agent!r}]", actions[agent], jnp.int32) for agent in self.agents]
        for agent, row in zip(self.agents, rows, strict=True):
            if row.size != 1:
                raise ValueError(f"actions[{agent!r}] must be one integer, not of shape {list(row.shape)}")
        return jnp.stack([row.reshape(()) for row in rows])

    def _listen(self, key: Array, state: HuntState) -> HuntState:
        return percepts.listen(key, state, self._walls(state), self._k, self._bearing_noise, self._max_steps)


def _count(name: str, value: object) -> int:
    return whole_number(f"Hunt: {name}", value, "a positive integer", least=1, most=2**31 - 1)


def _at_least(name: str, value: object, least: float) -> float:
    if not isinstance(value, int | float | np.number) or not least <= float(value) < math.inf:
        raise ValueError(f"Hunt: {name} must be a finite number, {least} or more, not {value!r}")
    return float(value)


def _example(name: str, given: object, kind: type[Sense]) -> Sense:
    """A sense of the form that `given` is, or draws."""
    sense = jax.eval_shape(given, jax.random.key(0)) if callable(given) and not isinstance(given, type) else given
    if not isinstance(sense, kind):
        raise TypeError(f"Hunt: {name} must be a vx.{kind.__name__}(...), or a function from a key to one")
    return sense
