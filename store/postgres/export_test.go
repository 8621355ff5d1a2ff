package postgres

// Name is the application_name of the store's connections.
func (s *Store) Name() string { return s.name }
