// Package decide holds every decision of the dispatcher. It does no I/O, has no clock, and changes none of its
// arguments. [Plan] says what to read. [Decide] takes the ledger's state and what was read, and gives the next state
// and the actions to take. The dispatcher stores that state before it acts, then calls [WithResults].
//
// A launch is one task's life. Its task boots and parks with no agent, is released to start one, takes one job and
// exits. A lane is a kind of agent, such as plan or apply. A claim is the demand for one task.
//
// # Owners
//
// Only this package sees the whole state. It gives each part to one owner, which alone changes it, and takes each
// owner's events to the others (events.go). Each constant stands beside its rule.
//
//	decide     the order of the steps, the pools' ids, the pace of looks, and why a job waits
//	runs       the watched runs, and their lists
//	subjects   the stacks, modules and queries that use the pools, and their jobs
//	launch     the launches and the audit: evidence, outcomes, deadlines and clean-up
//	health     the breaker, untried set-ups, trials, and the quota, seats and concurrency that were learnt
//	demand     the lanes' notes and the forecasts, from which the claims follow
//	allocate   every limit, and the turns
//	cachefill  the ranking and the fills of each provider store
//
// Why a job waits is stored with its run or subject, whose owner only clears it when the job moves on.
//
// What the policy assumes of Fargate is one fleet.Compute value. Local mode passes another, and a MicroVM has a third.
//
// # 1. Facts (facts.go, runs, launch, health)
//
//   - A read that failed, or was not made, changes nothing. A known task or run is gone once it has been missing twice,
//     5 minutes apart. If a run's policy evaluations cannot be read, it stops counting as queued, and gets scouts.
//   - launch.Outcome says how a launch ended. TFE's word on an agent outranks the runner's exit code, so an unclear end
//     is judged once TFE has been read again.
//   - Launches that keep failing open their pool's breaker, unless TFE is down. A job that is taken closes it.
//   - A running task that the ledger lacks is adopted, and may hold a job. No task starts before ECS has been searched.
//   - A job can forge its runner's report, so that informs only history, messages and the provider cache.
//
// # 2. Deadlines (launch/deadlines.go)
//
//   - A start, release or dismissal that is not known to have happened is repeated. One that keeps failing is given up.
//   - A task that parks for too long, or whose pool drains, is dismissed: it is told to leave.
//   - groundsToStop is the only way to StopTask, and each ground shows that the task holds no live job.
//
// # 3. Demand (demand, cachefill)
//
// Under any limit, claims are served in this order:
//
//   - An agent for each queued apply, then for each queued plan, policy check, test or stack step, less the agents on
//     their way. Where TFE holds jobs back, or is known to, the lane gets fewer (demand/window.go).
//   - A scout: an agent for a job that TFE does not show, such as a private VCS's, or for doctor's trial.
//   - A parked task for each run that is about to queue a job, then for each that is forecast to.
//   - A task that stores a provider in the cache, then parked spares: on standby by schedule, or for a warm pool.
//   - An agent for a drift check. These leave a quarter of every limit free (allocate/drift.go).
//
// Within each rank the pools take equal shares, and a lane that has waited 10 minutes goes first once. A pool in shadow
// mode only records what it would start.
//
// # 4. Allocation (allocate)
//
// A claim passes three gates, each a list of limits (limits.go). The first limit that refuses is why its job waits.
//
//   - To get any task: its pool is not paused, and the licence has a seat. A claim that no known job waits for also
//     yields to a queued job that lacks room. It gets an unreleased task of its spec.
//   - To get a new task: the breaker is closed, Fargate has capacity, the image and network have been tried, the task
//     is no larger than the whole vCPU quota, and there is room under the pool's cap, the ledger's size, that quota
//     and max_vcpu.
//   - To start its agent: on Spot, no long plan is ahead of it. A deployment that has never had so many agents gets
//     to them in steps. It is its turn, as agents that ask for work together collide. A lone agent starts at once.
//
// A fill has no agent, so toFill, which counts no seats, is its first gate, and it passes no third (allocate/fills.go).
//
// With microvm on, a plan or policy check that no parked task suits gets a VM (allocate/microvms.go). After one is
// refused or fails, the pool falls back to Fargate for a while, and its breaker is not told (health/fallback.go).
//
// With spot on, short plans and spares run on Spot, and an agent that accepts applies never does. Tasks with no agent
// give way to a queued job that lacks room. An unclaimed task leaves once the time that is billed anyway is over.
//
// # 5. Clean-up (launch/cleanup.go, launch/strays.go, runs/forget.go)
//
//   - An ended launch's ticket, agent and tokens are deleted, and it moves to history.
//   - What bears our name and belongs to no launch is deleted once two audits have found it.
//   - Runs that no decision needs are forgotten. So is the back of a long queue, which TFE's list shows again.
//
// # Adding a rule
//
// For a limit, write a type with the two methods of allocate's limit, and add it to one of the gates in newLimits.
// capacityLimit is a short example, and seatLimit one that counts. If dismissing a parked task should make room under
// it, add a room to newRooms instead. [Headroom] counts the rooms and the first two gates. A limit can declare a
// fleet.WaitReason, which `dayfly why` prints as it is. A row in explain's table of remedies adds advice.
//
// For a source of demand, write a method of demand.Pool that gives claims, and add it to Claims. It is asked at every
// decision. A claim's rank says whether it wants an agent or only a parked task. Parked tasks are matched to claims for
// you, as for standbyClaims. Agents are not: leave out the claims that pendingAgents covers, as laneClaims does, or
// each decision releases one more. Declare a fleet.StartReason of its own, as the existing ones have rules attached.
package decide
