from h5bind._low._type_classes cimport TypeID, wrap_type  # no-cython-lint
