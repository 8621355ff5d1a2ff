package state

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// fill gives every field under v a value other than its zero, exported or not.
func fill(v reflect.Value, n *int) {
	*n++
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(int64(*n), 0).UTC()
		return
	case *json.RawMessage:
		*p = json.RawMessage(`{"a":"<b> & c"}`)
		return
	case *event.Data:
		*p = event.TurnFinished{Text: "end"}
		return
	case *Past:
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "encoded" { // a message's cache
				fill(v.Field(i), n)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), n)
	case reflect.Array:
		fill(v.Index(0), n)
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), value)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString(time.Duration(*n).String())
	default:
		v.Set(reflect.ValueOf(*n).Convert(v.Type()))
	}
}

func TestASnapshotKeepsEveryField(t *testing.T) {
	var full State
	fill(reflect.ValueOf(&full).Elem(), new(int))
	for _, want := range []State{full, {Partial: true}} {
		snapshot, err := want.Snapshot()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Restore(snapshot)
		if got.Snapshotted = want.Snapshotted; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: add the new field to its list, and raise SnapshotFormat:\n got %+v\nwant %+v", err, got, want)
		}
	}
}
