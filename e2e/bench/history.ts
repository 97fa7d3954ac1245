export async function benchHistory() {}
