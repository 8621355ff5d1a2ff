package access

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type user struct {
	resource.User
	Password string `json:"password"` // its hash
}

// userID reads a name in any letter case.
func userID(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkUserID(id string) error {
	if id == "" || len(id) > 64 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789._@+-") != "" || strings.Trim(id[:1], "._@+-") == "" {
		return resource.Invalidf("a user's name is 1 to 64 letters, digits and . _ @ + -, and starts with a letter or a digit")
	}
	if id == LocalUser {
		return resource.Invalidf("the name %q stands for the server's own token: choose another", id)
	}
	return nil
}

// Users lists them by name.
func (r *Register) Users(ctx context.Context) (list []resource.User, _ error) {
	users, err := r.users.List(ctx, nil)
	for _, u := range users {
		list = append(list, u.User)
	}
	return list, err
}

// User returns one, by name.
func (r *Register) User(ctx context.Context, name string) (resource.User, error) {
	u, err := r.users.Get(ctx, userID(name))
	return u.User, err
}

// AddUser makes a user, who is a member of no project.
func (r *Register) AddUser(ctx context.Context, c resource.Credentials, admin bool) (resource.User, error) {
	u, err := r.newUser(ctx, c, admin)
	if err != nil {
		return u.User, err
	}
	return u.User, r.users.Create(ctx, u.ID, u)
}

func (r *Register) newUser(ctx context.Context, c resource.Credentials, admin bool) (u user, err error) {
	u.User = resource.User{ID: userID(c.Name), Admin: admin, Projects: []string{}, Created: now()}
	if err = checkUserID(u.ID); err == nil {
		u.Password, err = r.hash(ctx, c.Password)
	}
	return u, err
}

// ChangeUser alters one. A new password signs the user out everywhere.
func (r *Register) ChangeUser(ctx context.Context, name string, change resource.UserChange) (_ resource.User, err error) {
	var hash string
	if change.Password != "" {
		if hash, err = r.hash(ctx, change.Password); err != nil {
			return resource.User{}, err
		}
	}
	return r.changeUser(ctx, name, func(u *user) error {
		was := u.User
		if hash != "" {
			u.Password = hash
		}
		if change.Admin != nil {
			u.Admin = *change.Admin
		}
		if change.Disabled != nil {
			u.Disabled = *change.Disabled
		}
		if !administers(u.User) {
			return r.checkNotLast(ctx, was)
		}
		return nil
	})
}

func (r *Register) changeUser(ctx context.Context, name string, change func(*user) error) (resource.User, error) {
	release, err := r.hold(ctx)
	if err != nil {
		return resource.User{}, err
	}
	defer release()
	defer r.announce()
	u, err := r.users.Update(ctx, userID(name), change)
	return u.User, err
}

func administers(u resource.User) bool { return u.Admin && !u.Disabled }

func (r *Register) checkNotLast(ctx context.Context, leaving resource.User) error {
	if !administers(leaving) {
		return nil
	}
	others, err := r.users.List(ctx, func(u user) bool { return administers(u.User) && u.ID != leaving.ID })
	if err == nil && len(others) == 0 {
		return resource.Conflictf("%s is the last administrator: make another first", leaving.ID)
	}
	return err
}

// DeleteUser removes a user and their keys. Their sessions stay with their projects.
func (r *Register) DeleteUser(ctx context.Context, name string) error {
	release, err := r.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer r.announce()
	u, err := r.users.Get(ctx, userID(name))
	if err == nil {
		err = r.checkNotLast(ctx, u.User)
	}
	if err != nil {
		return err
	}
	// The keys go first, or after a crash they would act for the next user of that name.
	keys, err := r.Keys(ctx, u.ID)
	for _, k := range keys {
		err = errors.Join(err, r.keys.Delete(ctx, k.ID))
	}
	if err != nil {
		return err
	}
	return r.users.Delete(ctx, u.ID)
}

// SetMember adds a user to a project, or takes them out of it.
func (r *Register) SetMember(ctx context.Context, project, name string, member bool) error {
	_, err := r.changeUser(ctx, name, func(u *user) error {
		u.Projects = slices.DeleteFunc(u.Projects, func(id string) bool { return id == project })
		if member {
			u.Projects = append(u.Projects, project)
		}
		return nil
	})
	return err
}

// Members lists the users of a project, without the other projects that they are in.
func (r *Register) Members(ctx context.Context, project string) ([]resource.User, error) {
	users, err := r.Users(ctx)
	users = slices.DeleteFunc(users, func(u resource.User) bool { return !slices.Contains(u.Projects, project) })
	for i := range users {
		users[i].Projects = []string{project}
	}
	return users, err
}
