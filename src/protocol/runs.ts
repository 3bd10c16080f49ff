export const PERMISSIONS = ['confined', 'own', 'all'] as const;
export type Permissions = (typeof PERMISSIONS)[number];
