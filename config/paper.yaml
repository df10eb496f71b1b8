# Algorithm 1 as printed: a replay buffer, one update a step, and the critic's gradient through both V terms.
# 'apg reproduce NAME --method paper' reads it. The paper's appendix is missing, so each value is the best that we
# found (docs/paper.md).
#
#   capacity   steps kept in the buffer
#   optimiser  descent, as equations 10 and 13 print it, or adam
#   actor_at   where equation 12 is taken: at the stored u and x⁺, or at the present policy's u and the model's x⁺
#   noise      of the exploration: a share of the actions' half range, or rad/s on the arm

cartpole-lqr:
  discount: 0.99
  actor_rate: 0.0001
  critic_rate: 0.001
  batch: 256
  capacity: 100000
  optimiser: adam
  actor_at: present
  noise: 0.03

cartpole-rl:
  discount: 0.98
  actor_rate: 0.00001
  critic_rate: 0.001
  batch: 64
  capacity: 100000
  optimiser: adam
  actor_at: present
  noise: 0.03

lunar-lander:
  discount: 0.98
  actor_rate: 0.00003
  critic_rate: 0.001
  batch: 64
  capacity: 100000
  optimiser: adam
  actor_at: present
  noise: 0.3

arm:
  discount: 0.95
  actor_rate: 0.00002
  critic_rate: 0.003
  batch: 64
  capacity: 1000
  optimiser: adam
  actor_at: present
  noise: 0.2

ideal-arm:
  discount: 0.95
  actor_rate: 0.00002
  critic_rate: 0.003
  batch: 64
  capacity: 1000
  optimiser: adam
  actor_at: present
  noise: 0.2
