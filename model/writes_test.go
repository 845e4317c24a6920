package model_test

import (
	"errors"
	"testing"

	"github.com/fleettui/fleettui/model"
)

func TestAWriteMustPassEveryCheckOfItsContext(t *testing.T) {
	refused := errors.New("refused")
	for _, answers := range [][2]error{{nil, nil}, {refused, nil}, {nil, refused}} {
		ctx := t.Context()
		for _, answer := range answers {
			ctx = model.WithWriteCheck(ctx, func() error { return answer })
		}
		if err := model.CheckWrite(ctx); errors.Is(err, refused) != (answers != [2]error{}) {
			t.Errorf("the checks %v gave %v", answers, err)
		}
	}
}
