// Only an ES module can ask what another one would import.
export const resolve = (specifier, parent) => import.meta.resolve(specifier, parent);
