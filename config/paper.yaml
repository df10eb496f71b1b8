# Algorithm 1 as printed: a replay buffer, one update a step by plain descent, the critic's gradient through both V
# terms, and equation 12 at the stored u and x⁺. 'apg reproduce NAME --method paper' reads it. The paper's appendix is
# missing, so these values are the best of those that docs/paper.md lists.
#
#   capacity   steps kept in the buffer
#   noise      of the exploration: a share of the actions' half range, or rad/s on the arm

cartpole-lqr: {discount: 0.99, actor_rate: 0.03, critic_rate: 10, batch: 64, capacity: 100000, noise: 0.2}
cartpole-rl: {discount: 0.99, actor_rate: 0.003, critic_rate: 3, batch: 64, capacity: 100000, noise: 0.2}
lunar-lander: {discount: 0.98, actor_rate: 0.03, critic_rate: 3, batch: 64, capacity: 100000, noise: 0.3}
arm: {discount: 0.95, actor_rate: 0.00001, critic_rate: 0.03, batch: 64, capacity: 1000, noise: 0.2}
ideal-arm: {discount: 0.8, actor_rate: 0.00003, critic_rate: 0.03, batch: 64, capacity: 1000, noise: 0.2}
