package ops

import "github.com/fleettui/fleettui/model"

// CheckKind refuses a job that the pool does not allow, and says how it is done instead.
func CheckKind(pool model.PoolRef, job Kind) error {
	if pool.Allows(model.PoolAction(job)) {
		return nil
	}
	denial := pool.Denial(model.PoolAction(job))
	return Refuse("pool "+pool.String(), denial.Reason, denial.Remedy)
}
