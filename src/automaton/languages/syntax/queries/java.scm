[(program) (class_body) (block)] @block
(array_initializer) @table
(class_declaration name: (_) @binds body: (_) @apart)
(method_declaration name: (_) @binds body: (_) @apart)
(lambda_expression body: (_) @apart)
(variable_declarator name: (_) @binds)
(assignment_expression left: (_) @binds operator: "=")
[(return_statement) (break_statement) (continue_statement)] @jump
